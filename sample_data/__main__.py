from sample_data import FILES
from sample_data.company import generate

for name, text in generate().items():
    (FILES / name).write_text(text, encoding="utf-8", newline="")
