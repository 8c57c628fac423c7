"""A sentence model in ONNX form, run on this machine."""

import importlib.util
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.executable import is_frozen
from pantheon_desktop.query.embeddings.provider import Vectors, unit_rows

_FILES = ("tokenizer.json", "onnx/model.onnx")
_MAX_TOKENS = 256


def require_libraries() -> None:
    if not all(map(importlib.util.find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        remedy = (
            "The packaged app leaves it out. Use a model server with `--url`, or install Pantheon from its source."
            if is_frozen()
            else "In its clone, run `python3 scripts/run.py embeddings on`, or install `.[embeddings]`."
        )
        raise PantheonError(f"Local embeddings need Pantheon's `embeddings` extra.\n{remedy}")


def folder_of(model: str, models: Path) -> Path:
    """`model` is a folder of the user's, or a name on Hugging Face."""
    return Path(model) if Path(model).is_absolute() else models / model.replace("/", "--")


def fetch(model: str, models: Path) -> None:
    """Download the model if it is not here. Nothing else in this module uses the network."""
    require_libraries()
    import huggingface_hub

    folder = folder_of(model, models)
    for name in (name for name in _FILES if not (folder / name).exists()):
        if Path(model).is_absolute():
            raise PantheonError(f"{folder} has no {name}.")
        try:
            huggingface_hub.hf_hub_download(model, name, local_dir=folder, token=False)
        except Exception as error:  # Its errors have no common base.
            shutil.rmtree(folder, ignore_errors=True)
            raise PantheonError(
                f"Could not download {name} of {model} from Hugging Face ({type(error).__name__}).\n"
                "Check the network, and that the model has an ONNX build."
            ) from error


class LocalModel:
    def __init__(self, folder: Path) -> None:
        require_libraries()
        import onnxruntime
        import tokenizers

        if not all((folder / name).exists() for name in _FILES):
            raise PantheonError("The embedding model is not on this machine. Run `pantheon embeddings on`.")
        onnxruntime.disable_telemetry_events()
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / _FILES[0]))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._session = onnxruntime.InferenceSession(folder / _FILES[1], providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> Vectors:
        return unit_rows([self._mean_of_tokens(text) for text in texts])

    def _mean_of_tokens(self, text: str) -> Vectors:
        """One at a time: on a CPU, a batch gains less than its padding costs."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()})[0]
        return tokens[0].mean(axis=0)
