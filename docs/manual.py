"""Running the examples of a page, in the current folder."""

import re
import shlex
from pathlib import Path

# Commands on other files, such as a class's submissions, only show the form.
_RUNNABLE = r"^cvxreg (.*(?:houses\.csv|sales\.csv|new\.csv|study\.toml|problems/).*)"


def run_examples(page, command):
    """`command` takes the arguments of each `cvxreg` command. Returns the names that the Python defines."""
    names = {"__name__": "__main__"}
    blocks = re.findall(r"^```(\S+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    for number, (language, code) in enumerate(blocks):
        if language == "python":
            (script := Path(f"example{number}.py")).write_text(code, "utf-8")
            exec(compile(code, script.resolve(), "exec"), names)
        elif language == "toml":
            Path("study.toml").write_text(code, "utf-8")
        elif language == "sh":
            for line in re.findall(_RUNNABLE, code, re.M):
                command(shlex.split(line, comments=True))
    return names
