"""Where rows live. Each kind runs a kernel on every block and adds the results in a fixed order."""
