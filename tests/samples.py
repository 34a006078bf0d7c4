"""Small media files and tables of items, for the tests of studies."""

import csv
import wave

import PIL.Image
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

ESSAY = "\n\n".join(
    ["The river rose all night, and by morning the lower town was an island. " * 9] * 5
)


def picture(path, colour="red", size=(40, 30), **options):
    path.parent.mkdir(exist_ok=True)
    PIL.Image.new("RGB", size, colour).save(path, **options)
    return path


def sound(path, seconds=1.0, level=0):
    """Write a WAV file of 96 kB a second. Each `level` gives other bytes."""
    path.parent.mkdir(exist_ok=True)
    with wave.open(str(path), "wb") as clip:
        clip.setparams((1, 2, 48_000, 0, "NONE", ""))
        clip.writeframes(level.to_bytes(2, "little") * int(48_000 * seconds))
    return path


def pdf(path, n_pages=2):
    path.parent.mkdir(exist_ok=True)
    with PdfPages(path, metadata={"Title": path.name, "Author": "A. Pupil"}) as document:
        for page in range(n_pages):
            figure = Figure(figsize=(4, 6))
            figure.text(0.1, 0.9, f"Page {page + 1} of {len(path.name)}")
            document.savefig(figure)
    return path


def table(path, header, *rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header.split(), *rows])
    return path


def answers(n_prompts=4, models="xyz"):
    """Each model's answer to each prompt, as records."""
    return [
        {"prompt": f"Question {k}?", "model": model, "text": f"Answer {k} {'!' * at}"}
        for k in range(n_prompts)
        for at, model in enumerate(models)
    ]
