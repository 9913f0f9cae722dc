"""A chat model on an Ollama of our own, which shares nothing with one that the user may have."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rag_cli.local import conda, loopback
from rag_cli.local.files import cache_dir, locked, write_atomically
from rag_cli.local.models import hub
from rag_cli.local.process import Child, clean_environment


@dataclass(frozen=True)
class ChatModel:
    name: str
    repository: str
    files: tuple[str, ...]
    parameters: Mapping[str, float]
    settings: Mapping[str, object]
    # Put in the model's mouth before each reply.
    reply_prefix: str = ""

    @property
    def is_gguf(self) -> bool:
        return self.files[0].endswith(".gguf")


_ON_A_CPU = {"max-tokens-field": "max_tokens", "model-timeout-seconds": 900, "run-timeout-seconds": 1800}
# Ollama cuts a prompt that is longer than num_ctx without saying so. `context-tokens` is our estimate, so each
# model's window leaves room for its worst case: a token for every digit, and up to three for a Chinese character.
QWEN = ChatModel(
    "qwen3-4b",
    "Qwen/Qwen3-4B-GGUF",
    ("Qwen3-4B-Q4_K_M.gguf",),
    {"num_ctx": 18432, "temperature": 0.7, "top_p": 0.8, "top_k": 20},
    _ON_A_CPU | {"context-tokens": 4200, "max-output-tokens": 1024},
    # An empty thought turns thinking off; on a CPU it would take minutes.
    reply_prefix="<think>\n\n</think>\n\n",
)
SMOLLM = ChatModel(
    "smollm2-1.7b",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "model.safetensors"),
    {"num_ctx": 8192, "temperature": 0.2, "repeat_penalty": 1.15},
    _ON_A_CPU
    | {"context-tokens": 2300, "max-output-tokens": 384, "top-n": 4}
    # Given tools or tags, it talks about them instead of answering.
    | {"default-mode": "standard", "plain-passages": True},
)
_TEMPLATE = Path(__file__).with_name("chatml.gotmpl")


def fallback_marker() -> Path:
    """Present once the hub has refused Qwen, so that later starts do not ask again."""
    return cache_dir() / "ollama/qwen-refused"


@contextmanager
def serve(port: int, log: Path, progress: conda.Progress) -> Iterator[tuple[Child, ChatModel]]:
    # On a Mac the default build uses the GPU; on Linux it would bring gigabytes of CUDA.
    spec = "ollama >=0.24,<0.25" + (" cpu*" if sys.platform == "linux" else "")
    ollama = conda.install("ollama", [spec], progress=progress) / "bin/ollama"
    home = cache_dir() / "ollama"
    environment = {name: value for name, value in clean_environment().items() if not name.startswith("OLLAMA_")} | {
        "HOME": str(home),
        "OLLAMA_HOST": f"{loopback.HOST}:{port}",
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NUM_PARALLEL": "1",
        "OLLAMA_KEEP_ALIVE": "30m",
        # On a CPU it makes reading the prompt slower.
        **({"OLLAMA_FLASH_ATTENTION": "0"} if sys.platform == "linux" else {}),
    }
    url = f"http://{loopback.HOST}:{port}/api/version"
    server = Child("Ollama", [ollama, "serve"], log, environment, is_ready=lambda: loopback.answers(url))
    with ExitStack() as stack:
        # Held over the start too, because a starting Ollama deletes the blobs of an unfinished import.
        with locked(home / "lock"):
            stack.enter_context(server)
            model = _choose(home, ollama, environment, progress)
            _delete_unused_blobs(home / "models")
        yield server, model


def _choose(home: Path, ollama: Path, environment: Mapping[str, str], progress: conda.Progress) -> ChatModel:
    if not fallback_marker().exists():
        try:
            _import(QWEN, home, ollama, environment, progress)
        except hub.RefusedError:
            _import(SMOLLM, home, ollama, environment, progress)
            # Only now: if the hub refuses both, the fault is not Qwen's.
            fallback_marker().touch()
        else:
            return QWEN
    _import(SMOLLM, home, ollama, environment, progress)
    return SMOLLM


def _import(
    model: ChatModel, home: Path, ollama: Path, environment: Mapping[str, str], progress: conda.Progress
) -> None:
    recipe = _recipe(model)
    applied = home / f"{model.name}.recipe"
    imported = (home / "models/manifests/registry.ollama.ai/library" / model.name / "latest").exists()
    if imported and applied.exists() and applied.read_text() == recipe:
        return
    # A changed template or parameter needs no new download.
    folder = None if imported else hub.download(model.repository, model.files, progress)
    source = model.name if folder is None else f"./{model.files[0]}" if model.is_gguf else "."
    modelfile = (folder or home) / "Modelfile"
    modelfile.write_text(f"FROM {source}\n{recipe}")
    command: list[str | Path] = [ollama, "create", model.name, "-f", modelfile]
    if folder and not model.is_gguf:
        command += ["--quantize", "q4_K_M"]
    progress(f"preparing {model.name}, which takes a few minutes the first time")
    Child(f"Preparing {model.name}", command, home / "import.log", environment, cwd=modelfile.parent).run()
    write_atomically(applied, recipe)
    if folder:
        shutil.rmtree(folder)


def _delete_unused_blobs(models: Path) -> None:
    """An import leaves two full-size copies behind, six times the size of the model."""
    manifests = "".join(path.read_text() for path in models.glob("manifests/**/latest"))
    for blob in models.glob("blobs/sha256-*"):
        if blob.name.removeprefix("sha256-") not in manifests:
            blob.unlink(missing_ok=True)


def _recipe(model: ChatModel) -> str:
    template = _TEMPLATE.read_text().rstrip("\n") + "\n" + model.reply_prefix
    parameters = [f"PARAMETER {name} {value}" for name, value in model.parameters.items()]
    stops = [f"PARAMETER stop {token}" for token in ("<|im_start|>", "<|im_end|>")]
    return "\n".join([f'TEMPLATE """{template}"""', *parameters, *stops, ""])
