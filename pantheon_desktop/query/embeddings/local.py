"""Downloads a sentence model in ONNX form, and runs the model on this machine."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.extras import require_extra
from pantheon_desktop.query.embeddings.provider import Vectors, unit_rows

_TOKENIZER_FILE = "tokenizer.json"
_MODEL_FILE = "onnx/model.onnx"
_MAX_TOKENS_PER_TEXT = 256


def model_folder(model: str, models_folder: Path) -> Path:
    """Return the folder of a model's files. `model` is an absolute path to that folder, or a name on Hugging Face."""
    if Path(model).is_absolute():
        return Path(model)
    return models_folder / model.replace("/", "--")


def download_model(model: str, models_folder: Path) -> None:
    """Download those of a model's files that are missing. Nothing else in this module uses the network."""
    _require_libraries()
    import huggingface_hub

    folder = model_folder(model, models_folder)
    for name in _missing_files(folder):
        if Path(model).is_absolute():
            raise PantheonError(f"{folder} has no {name}.")
        try:
            huggingface_hub.hf_hub_download(model, name, local_dir=folder, token=False)
        except Exception as error:  # The library's errors have no common base.
            shutil.rmtree(folder, ignore_errors=True)
            raise PantheonError(
                f"Could not download {name} of {model} from Hugging Face ({type(error).__name__}).\n"
                "Check the network, and that the model has an ONNX build."
            ) from error


class LocalModel:
    """A provider of embeddings that loads a model's files into this process."""

    def __init__(self, folder: Path) -> None:
        _require_libraries()
        import onnxruntime
        import tokenizers

        if _missing_files(folder):
            raise PantheonError("The embedding model is not on this machine. Run `pantheon embeddings on`.")

        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER_FILE))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS_PER_TEXT)

        onnxruntime.disable_telemetry_events()
        self._model = onnxruntime.InferenceSession(folder / _MODEL_FILE, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> Vectors:
        # One text at a time: on a CPU, a batch gains less than its padding costs.
        return unit_rows([self._embed_text(text) for text in texts])

    def _embed_text(self, text: str) -> Vectors:
        """Return the mean of the vectors of a text's tokens."""
        token_ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        possible_inputs = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
        }
        inputs = {declared.name: possible_inputs[declared.name] for declared in self._model.get_inputs()}

        outputs = self._model.run(None, inputs)
        token_vectors = outputs[0][0]  # The first output, for the only text of the batch.
        return token_vectors.mean(axis=0)


def _require_libraries() -> None:
    require_extra(
        "embeddings",
        "A local embedding model",
        "onnxruntime",
        "tokenizers",
        "huggingface_hub",
        alternative="Or use a model server with `--url`.",
    )


def _missing_files(folder: Path) -> list[str]:
    return [name for name in (_TOKENIZER_FILE, _MODEL_FILE) if not (folder / name).exists()]
