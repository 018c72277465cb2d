def pytest_addoption(parser):
    parser.addoption("--data", help="a folder of .npz files, whose dense sets are timed too")
