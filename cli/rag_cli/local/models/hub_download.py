"""Fetches a model's files from Hugging Face:  hub_download.py REPOSITORY FOLDER FILE...

Run by path with the models' own Python, which has none of our packages.
"""

import sys

REFUSED_STATUS = 77


def _is_refusal(error: BaseException | None) -> bool:
    while error:
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404, 451):
            return True
        error = error.__cause__
    return False


def main(repository: str, folder: str, *files: str) -> int:
    from huggingface_hub import hf_hub_download  # type: ignore[import-not-found, unused-ignore]

    try:
        for name in files:
            hf_hub_download(repository, name, local_dir=folder)
    except Exception as error:
        print(error)
        if _is_refusal(error):
            print("Hugging Face refused it; set HF_ENDPOINT to use a mirror")
            return REFUSED_STATUS
        print(f"{type(error.__cause__ or error).__name__} - check the network and free disk space, or set HF_ENDPOINT")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
