"""`save` and `load`. The file is a zip of JSON and .npy arrays; docs/files.md describes it."""

import datetime
import decimal
import json
import math
import os
import uuid
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from . import __version__
from .data.design import Design
from .estimators.base import LinearClassifier
from .estimators.cross_validation import LogisticRegressionCV
from .estimators.descent import GDClassifier
from .estimators.logistic import LogisticRegression

FORMAT, VERSION, INDEX = "fastlr", 1, "model.json"
ESTIMATORS: dict[str, Any] = {
    kind.__name__: kind for kind in (GDClassifier, LogisticRegression, LogisticRegressionCV)
}
PRIVATE_STATE = ("_design", "_strategy", "_has_offset", "_fitted_with")


class _Unstorable(TypeError):
    pass


def _encode(value: Any, arrays: list[Any]) -> Any:
    """JSON for a value: itself if JSON has it, else {kind: content}. Arrays go to `arrays`."""

    def each(values: Any) -> list[Any]:
        return [_encode(item, arrays) for item in values]

    if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
        return {"objects": [value.shape, each(value.ravel().tolist())]}
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value))
        return {"array" if isinstance(value, np.ndarray) else "scalar": f"{len(arrays) - 1}.npy"}
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else {"float": str(value)}
    if type(value) is list:
        return each(value)
    if type(value) is tuple:
        return {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, Design):
        return {"design": {name: _encode(field, arrays) for name, field in vars(value).items()}}
    if sparse.issparse(value):
        return {"sparse": _encode(value.toarray(), arrays)}
    if type(value) is bytes:
        return {"bytes": value.hex()}
    if isinstance(value, datetime.date):
        return {"datetime" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
    if isinstance(value, decimal.Decimal):
        return {"decimal": str(value)}
    if type(value).__name__ == "Interval" and type(value).__module__.startswith("pandas"):
        return {"interval": each((value.left, value.right, value.closed))}  # a level of pd.cut
    raise _Unstorable(type(value).__name__)


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    def each(values: Any) -> list[Any]:
        return [_decode(item, archive) for item in values]

    if not isinstance(value, dict):
        return each(value) if isinstance(value, list) else value
    ((kind, content),) = value.items()
    if kind in ("array", "scalar"):
        with archive.open(content) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # reading to the end is also what checks the checksum
                raise ValueError(f"{content} is longer than its header says")
        return array if kind == "array" else array[()]
    if kind == "interval":
        import pandas

        return pandas.Interval(*each(content))
    readers: dict[str, Any] = {
        "objects": lambda pair: np.fromiter(each(pair[1]), object).reshape(pair[0]),
        "float": float,
        "tuple": lambda items: tuple(each(items)),
        "dict": lambda pairs: dict(each(pairs)),
        "design": lambda fields: Design(**dict(zip(fields, each(fields.values()), strict=True))),
        "sparse": lambda dense: sparse.csr_matrix(_decode(dense, archive)),
        "bytes": bytes.fromhex,
        "date": datetime.date.fromisoformat,
        "datetime": datetime.datetime.fromisoformat,
        "decimal": decimal.Decimal,
    }
    return readers[kind](content)


def _is_state(name: str) -> bool:
    return name in PRIVATE_STATE or (name.endswith("_") and not name.startswith("_"))


def _index(model: LinearClassifier, arrays: list[Any]) -> dict[str, Any]:
    params, state, lost = {}, {}, []
    for name, value in model.get_params(deep=False).items():
        try:
            params[name] = _encode(value, arrays)
        except _Unstorable as error:
            lost.append(f"{name} (a {error})")
    for name, value in vars(model).items():
        try:
            if _is_state(name):
                state[name] = _encode(value, arrays)
        except _Unstorable as error:
            what = "the columns' names or levels" if name == "_design" else name
            raise TypeError(
                f"Cannot store a {error} in {what}. Use text or numbers, and refit."
            ) from None
    if "_metadata_request" in vars(model):
        lost.append("the metadata-routing requests")
    if lost:
        message = (
            f"The file cannot store these parameters, which load as their defaults: "
            f"{', '.join(lost)}. Predictions are unaffected."
        )
        warnings.warn(message, stacklevel=3)
    header = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    return header | {"estimator": type(model).__name__, "params": params, "state": state}


def save(model: LinearClassifier, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file that holds no pickle. The write is whole or not at all."""
    if type(model) not in ESTIMATORS.values():
        raise TypeError(f"save takes one of {', '.join(ESTIMATORS)}, not a {type(model).__name__}.")
    model._predictor()
    arrays: list[Any] = []
    index, target = json.dumps(_index(model, arrays), indent=1), Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(INDEX, index)
                for number, array in enumerate(arrays):
                    with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                        np.lib.format.write_array(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


class _Newer(Exception):
    pass


def _read(archive: zipfile.ZipFile) -> Any:
    index = json.loads(archive.read(INDEX))
    if index["format"] != FORMAT or index["version"] < 1:
        raise ValueError(f"its format is {index['format']!r}, version {index['version']}")
    if index["version"] > VERSION:
        raise _Newer(f"format version {index['version']}, from fastlr {index.get('written_by')}")
    params, state = (
        {name: _decode(value, archive) for name, value in index[part].items()}
        for part in ("params", "state")
    )
    model = ESTIMATORS[index["estimator"]](**params)
    vars(model).update({name: value for name, value in state.items() if _is_state(name)})
    model._predictor()
    return model


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. No code in the file is run."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive)
        except _Newer as error:
            raise ValueError(
                f"{path} is newer than this fastlr can read ({error}). Upgrade fastlr."
            ) from None
        except ImportError:
            raise
        except Exception as error:  # damage can surface anywhere in zipfile, json or NumPy
            raise ValueError(f"{path} is damaged, or is not a fastlr model: {error!r}") from error
