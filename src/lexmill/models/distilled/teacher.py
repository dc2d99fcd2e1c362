"""The pretrained sentence model. PyTorch is imported only when a vector is not cached."""

import atexit
import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from lexmill.errors import LexmillError
from lexmill.io.files import read_json
from lexmill.models.distilled.teacher_files import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE, list_modules

type TokenIds = list[int]

MAX_SEQUENCE_LENGTH = 128
BATCH_TOKENS = 1024  # Activations then stay in the CPU's cache.
POSITION_OFFSET = 2  # RoBERTa's positions start here.


class Teacher:
    def __init__(self, directory: Path, threads: int) -> None:
        """`directory` has passed `find_teacher_files`."""
        self.directory, self.threads = directory, threads
        # These keys can name a kernel on the hub, which transformers would download and run.
        self._config = {
            key: value
            for key, value in read_json(directory / CONFIG_FILE).items()
            if not key.startswith("_") and not key.endswith("_implementation")
        }
        with self._report_invalid_model():
            self.tokenizer = Tokenizer.from_file(str(directory / TOKENIZER_FILE))
        position_count = self._config.get("max_position_embeddings") or MAX_SEQUENCE_LENGTH + POSITION_OFFSET
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(min(MAX_SEQUENCE_LENGTH, position_count - POSITION_OFFSET))

    def tokenize_texts(self, texts: list[str]) -> list[TokenIds]:
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]

    def wrap_token_ids(self, token_ids: Sequence[int]) -> list[TokenIds]:
        """Return each token as an input of its own, between the special tokens that a text gets."""
        encoding = self.tokenizer.encode("a")
        positions = [index for index, sequence in enumerate(encoding.sequence_ids) if sequence is not None] or [1, 0]
        prefix, suffix = encoding.ids[: positions[0]], encoding.ids[positions[-1] + 1 :]
        return [[*prefix, token_id, *suffix] for token_id in token_ids]

    def iter_vectors(self, sequences: list[TokenIds]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield indices into `sequences`, with their vectors before normalization. No batch needs padding."""
        import torch

        torch.set_num_threads(self.threads)
        encoder, *modules = self._modules
        lengths = np.array(list(map(len, sequences)))
        for length in np.unique(lengths).tolist():
            indices = np.flatnonzero(lengths == length)
            for batch in np.array_split(indices, -(-len(indices) * length // BATCH_TOKENS)):
                with torch.inference_mode(), self._report_invalid_model():
                    input_ids = torch.tensor([sequences[index] for index in batch])
                    features = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}
                    features["token_embeddings"] = encoder(**features).last_hidden_state
                    for module in modules:
                        features = module(features)
                yield batch, features["sentence_embedding"].numpy()

    @cached_property
    def _modules(self) -> list[Any]:
        """SentenceTransformer is not used, since it passes a model's own options on to `from_pretrained`."""
        os.environ["USE_HUB_KERNELS"] = "NO"  # Some architectures would download code.
        import torch
        import transformers
        from safetensors.torch import load_file
        from sentence_transformers.sentence_transformer.modules import Dense, Pooling

        # Jobs freeze the garbage collector at exit, and Triton would then print its objects as leaks.
        atexit.unregister(gc.freeze)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with self._report_invalid_model():
            config = transformers.AutoConfig.for_model(**self._config)
            encoder, loading_report = transformers.MODEL_MAPPING[type(config)].from_pretrained(
                None,
                config=config,
                state_dict=load_file(self.directory / WEIGHTS_FILE),
                dtype=torch.float32,
                attn_implementation="eager",  # Also overrides nested configs. Spans are too short to gain from others.
                output_loading_info=True,
            )
            if missing_keys := [key for key in loading_report["missing_keys"] if not key.startswith("pooler.")]:
                raise ValueError(f"{WEIGHTS_FILE} has no {min(missing_keys)}")  # It would be random.
            modules = [
                {"Pooling": Pooling, "Dense": Dense}[class_name].load(str(self.directory), name, local_files_only=True)
                for class_name, name in list_modules(self.directory)
            ]
            return [module.eval() for module in (encoder, *(modules or [Pooling(config.hidden_size)]))]

    @contextmanager
    def _report_invalid_model(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # The libraries raise any type, and tokenizers raises Exception itself.
            cause = (str(error).strip() or repr(error)).splitlines()[0][:200]
            hint = "download or save it again, or choose another `teacher_model`"
            raise LexmillError(f"the teacher cannot be run ({cause})", hint, file=self.directory) from error
