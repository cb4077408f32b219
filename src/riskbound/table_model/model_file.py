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

from .features import CYCLES, Category, Date, Feature, Number
from .fields import Fields, NewerModelError
from .fingerprint import Fingerprint
from .linear import Linear
from .model import Model
from .target import Target

_FORMAT, _VERSION = "riskbound-model", 1
_KINDS = {Number: "number", Date: "date", Category: "category"}


def model_as_json(model: Model) -> bytes:
    """Return the content of a model file."""
    target, predictor, fingerprint = model.target, model.predictor, model.fingerprint
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "training": model.training,
        "target": {"kind": "quantity", "name": target.name}
        if target.classes is None
        else {"kind": "classes", "name": target.name, "classes": target.classes},
        "units": model.units,
        "subgroups": model.subgroups,
        "features": [
            {"kind": _KINDS[type(feature)], **asdict(feature)} for feature in model.features
        ],
        "predictor": {
            "kind": "linear",
            "link": predictor.link,
            "intercepts": predictor.intercepts.tolist(),
            "coefficients": predictor.coefficients.tolist(),
        },
        "fingerprint": {
            "kind": "row-bits",
            **asdict(fingerprint),
            "bits": base64.b64encode(np.packbits(fingerprint.bits).tobytes()).decode(),
        },
    }
    document["checksum"] = _checksum(document)
    return (json.dumps(document, indent=1, allow_nan=False) + "\n").encode()


def load_model(path: Path) -> Model:
    """Read a model, after checking all of it."""
    if is_named_like_a_table(path):
        raise InputError(
            f"{path} is named like a table. Give the model file first, then the table."
        )
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged or is not a riskbound model file: it is not valid JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise InputError(f"{path} is not a riskbound model file; `riskbound fit --out` writes one.")
    try:
        return _read_model(Fields(document))
    except NewerModelError as error:
        raise InputError(
            f"{path} needs a newer release of riskbound: {error}. Upgrade riskbound."
        ) from None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. Restore it, or fit again.") from None


def _checksum(document: dict[str, Any]) -> str:
    content = {key: value for key, value in document.items() if key != "checksum"}
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def _links(target: Target) -> tuple[str, ...]:
    if target.classes is None:
        return "identity", "log"
    return ("logit", "sign") if len(target.classes) == 2 else ("softmax",)


def _read_model(fields: Fields) -> Model:
    if (version := fields.count("version")) > _VERSION:
        raise NewerModelError(f"it has format version {version}, and this reads up to {_VERSION}")
    target = _read_target(fields.section("target"))
    features = [_read_feature(section) for section in fields.sections("features")]
    model = Model(
        target,
        features,
        _read_predictor(fields.section("predictor"), target, features),
        fields.optional_text("units"),
        list(fields.texts("subgroups", fewest=0)),
        _read_fingerprint(fields.section("fingerprint")),
        fields.section("training").content,
    )
    if fields.text("checksum") != _checksum(fields.content):
        raise InputError("its checksum shows that it has changed since it was certified")
    return model


def _read_target(fields: Fields) -> Target:
    is_quantity = fields.choice("kind", "quantity", "classes") == "quantity"
    return Target(fields.text("name"), None if is_quantity else fields.texts("classes", fewest=2))


def _read_feature(fields: Fields) -> Feature:
    kind, name = fields.choice("kind", *_KINDS.values()), fields.text("name")
    if kind == "category":
        return Category(name, fields.texts("levels", fewest=1))
    center, scale = fields.number("center"), fields.number("scale", low=0, open_low=True)
    if kind == "number":
        return Number(name, center, scale, fields.flag("flags_missing"))
    cycles = fields.texts("cycles", fewest=0)
    if unknown := sorted(set(cycles) - set(CYCLES)):
        raise NewerModelError(f"this one does not know {fields.prefix}cycles {quoted(unknown[0])}")
    return Date(name, center, scale, fields.flag("flags_missing"), cycles)


def _read_predictor(fields: Fields, target: Target, features: list[Feature]) -> Linear:
    fields.choice("kind", "linear")
    link = fields.choice("link", *_links(target))
    n_scores = len(target.class_keys) if link == "softmax" else 1
    width = sum(feature.width for feature in features)
    return Linear(
        link,
        fields.array("coefficients", (n_scores, width)),
        fields.array("intercepts", (n_scores,)),
    )


def _read_fingerprint(fields: Fields) -> Fingerprint:
    fields.choice("kind", "row-bits")
    return Fingerprint(
        fields.count("steps"),
        fields.number("target_scale", low=0, open_low=True),
        fields.count("slots"),
        np.unpackbits(np.frombuffer(fields.base64("bits"), dtype=np.uint8)).astype(bool),
        fields.number("repeat_chance", low=0),
        fields.texts("digests", fewest=1),
    )
