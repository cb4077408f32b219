"""A model to and from versioned JSON. Every release must read every earlier version."""

import base64
import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from riskbound.checks import InputError
from riskbound.phrases import quoted
from riskbound.tables.folders import is_named_like_a_table

from .calibration import Calibration
from .features import CYCLES, Category, Date, Feature, Number
from .fields import Fields, NewerModelError
from .fingerprint import Fingerprint, HashBits
from .model import CLASS_TYPES, TableModel
from .predictor_file import predictor_as_json, read_predictor
from .target import Target

_FORMAT, _VERSION = "riskbound-model", 1
# The most features and classes make a file of about 600 MB.
_MOST_BYTES = 2**30
_WIDEST_ARRAY = 1_000_000
_KINDS = {Number: "number", Date: "date", Category: "category"}


def model_as_json(model: TableModel) -> bytes:
    """Return the content of a model file."""
    fingerprint = model.fingerprint
    document: dict[str, Any] = {
        "format": _FORMAT,
        "version": _VERSION,
        "training": model.training,
        "target": _target_as_json(model),
        "units": model.units,
        "subgroups": model.subgroups,
        "features": list(map(_feature_as_json, model.features)),
        "predictor": {
            **predictor_as_json(model.predictor),
            "importances": None if model.importances is None else model.importances.tolist(),
        },
        "fingerprint": {
            "kind": "row-bits",
            **vars(fingerprint),
            **_bits_as_json(fingerprint.rows),
            "units": fingerprint.units and _bits_as_json(fingerprint.units),
        },
    }
    del document["fingerprint"]["rows"]
    if model.calibration is not None:
        document["calibration"] = model.calibration.as_json()
    document["checksum"] = _checksum(document)
    return (_laid_out(document, "\n") + "\n").encode()


def _laid_out(value: Any, new_line: str) -> str:
    """Return indented JSON in which a list of numbers or texts takes one line."""
    inner = new_line + " "
    if isinstance(value, dict) and value:
        items = (f"{inner}{json.dumps(key)}: {_laid_out(one, inner)}" for key, one in value.items())
        return "{" + ",".join(items) + new_line + "}"
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[" + ",".join(inner + _laid_out(one, inner) for one in value) + new_line + "]"
    return json.dumps(value, allow_nan=False)


def _feature_as_json(feature: Feature) -> dict[str, Any]:
    fields = {key: value for key, value in asdict(feature).items() if value is not None}
    return {"kind": _KINDS[type(feature)], **fields}


def _target_as_json(model: TableModel) -> dict[str, Any]:
    """Each kind is new to any release that would misread it."""
    target = model.target
    if target.classes is not None:
        kind = "exact classes" if target.is_exact else "classes"
        classes = {"classes": target.classes, "type": model.class_type}
        return {"kind": kind, "name": target.name, **classes}
    if model.exposure is None:
        return {"kind": "quantity", "name": target.name}
    return {"kind": "rate", "name": target.name, "exposure": model.exposure}


def _bits_as_json(hashes: HashBits) -> dict[str, Any]:
    packed = np.packbits(hashes.bits).tobytes()
    return {"slots": hashes.slots, "bits": base64.b64encode(packed).decode()}


def read_model(path: Path) -> TableModel:
    """Read a model file, after checking all of it."""
    if is_named_like_a_table(path):
        raise InputError(
            f"{path} is named like a table. Give the model file first, then the table."
        )
    with path.open("rb") as stream:
        if len(content := stream.read(_MOST_BYTES + 1)) > _MOST_BYTES:
            raise InputError(f"{path} is over {_MOST_BYTES >> 20:,} MB, so it is no model file.")
    return model_from_json(content, str(path))


def model_from_json(content: bytes, name: str) -> TableModel:
    """Read the content of a model file. Pickles call this, so its name and place must stay."""
    try:
        document = json.loads(content)
        # Writing needs a deeper stack than reading, so a deep file may fail only here.
        checksum = isinstance(document, dict) and _checksum(document)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is damaged or is not a riskbound model file: it is not valid JSON ({error})."
        ) from None
    if not checksum or document.get("format") != _FORMAT:
        raise InputError(f"{name} is not a riskbound model file; `riskbound fit --out` writes one.")
    try:
        model = _read_model(fields := Fields(document))
        if fields.text("checksum") != checksum:
            raise InputError("its checksum shows that it has changed since it was certified")
    except NewerModelError as error:
        raise InputError(
            f"{name} needs a newer release of riskbound: {error}. Upgrade riskbound."
        ) from None
    except InputError as error:
        raise InputError(f"{name} is damaged: {error}. Restore it, or fit again.") from None
    return model


def _checksum(document: dict[str, Any]) -> str:
    content = {key: value for key, value in document.items() if key != "checksum"}
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def _links(target: Target) -> tuple[str, ...]:
    if target.classes is None:
        return "identity", "log"
    return ("logit", "sign") if len(target.classes) == 2 else ("softmax",)


def _read_model(fields: Fields) -> TableModel:
    if (version := fields.count("version")) > _VERSION:
        raise NewerModelError(f"it has format version {version}, and this reads up to {_VERSION}")
    about, stored = fields.section("target"), fields.section("predictor")
    kind = about.choice("kind", "quantity", "rate", "classes", "exact classes")
    has_classes = kind.endswith("classes")
    target = Target(about.text("name"), about.texts("classes", fewest=2) if has_classes else None)
    features = [_read_feature(section) for section in fields.sections("features")]
    links = ("log",) if kind == "rate" else _links(target)
    predictor = read_predictor(stored, links, len(target.classes or ()), features)
    n_terms = len(predictor.terms) if stored.has("importances") else None
    return TableModel(
        target,
        predictor,
        _read_fingerprint(fields.section("fingerprint")),
        _read_training(fields.section("training")),
        fields.optional_text("units"),
        list(fields.texts("subgroups", fewest=0)),
        about.text("exposure") if kind == "rate" else None,
        about.choice("type", *CLASS_TYPES) if about.has("type") else None,
        None if n_terms is None else stored.array("importances", (n_terms,)),
        Calibration.read(fields.section("calibration"), has_classes=has_classes)
        if fields.has("calibration")
        else None,
    )


def _read_training(fields: Fields) -> dict[str, Any]:
    """Check the form of the settings. Predictions do not depend on them."""
    for key in ("loss", "ambiguity", "penalty"):
        section = fields.section(key)
        for name, value in section.content.items():
            if name != "kind" and not isinstance(value, bool | None):
                section.number(name)
        if key != "penalty":
            section.text("kind")
    if fields.has("terms"):
        fields.text("terms")
    if fields.has("array_width") and fields.count("array_width") > _WIDEST_ARRAY:
        raise InputError(f"{fields.prefix}array_width must be at most {_WIDEST_ARRAY:,}")
    return fields.content


def _read_feature(fields: Fields) -> Feature:
    kind, name = fields.choice("kind", *_KINDS.values()), fields.text("name")
    if kind == "category":
        levels = fields.texts("levels", fewest=1)
        spellings = fields.texts("spellings", fewest=1) if fields.has("spellings") else None
        if spellings and len(spellings) != len(levels):
            raise InputError(f"{fields.prefix}spellings must have one for each level")
        return Category(name, levels, spellings)
    center, scale = fields.number("center"), fields.number("scale", low=0, open_low=True)
    if kind == "number":
        return Number(name, center, scale, fields.flag("flags_missing"))
    cycles = fields.texts("cycles", fewest=0)
    if unknown := sorted(set(cycles) - set(CYCLES)):
        raise NewerModelError(f"this one does not know {fields.prefix}cycles {quoted(unknown[0])}")
    return Date(name, center, scale, fields.flag("flags_missing"), cycles)


def _read_fingerprint(fields: Fields) -> Fingerprint:
    fields.choice("kind", "row-bits")
    return Fingerprint(
        fields.count("steps"),
        fields.number("target_scale", low=0, open_low=True),
        _read_bits(fields),
        fields.number("repeat_chance", low=0),
        fields.texts("digests", fewest=1),
        _read_bits(fields.section("units")) if fields.has("units") else None,
    )


def _read_bits(fields: Fields) -> HashBits:
    bits = np.unpackbits(np.frombuffer(fields.base64("bits"), dtype=np.uint8)).astype(bool)
    if bits.all():
        raise InputError(f"{fields.prefix}bits are all set")
    return HashBits(fields.count("slots"), bits)
