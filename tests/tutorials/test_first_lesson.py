import re

from support import ROOT, run_python


def test_the_lesson_prints_what_its_comments_say(tmp_path):
    page = (ROOT / "docs/first-lesson.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    expected = re.findall(r"^print.*  # (.*)", code, re.MULTILINE)
    assert len(expected) == 5
    assert run_python(code, tmp_path).stdout.splitlines() == expected
