"""`python -m experiment`, or this file as a script: `n400lab run`, or the console if it is given no study."""

import sys

if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # a study's folder may hold the lab's own analysis.py and model.py
    import argparse
    import runpy
    from pathlib import Path

    from_runner = argparse.ArgumentParser(add_help=False, allow_abbrev=False)  # what PsychoPy's runner may add
    from_runner.add_argument("--pilot", action="store_true")
    from_runner.add_argument("--prefs-json")
    if from_runner.parse_known_args()[1]:
        sys.argv.insert(1, "run")
    else:
        sys.argv[1:] = ["open", "."] if Path("config.yaml").is_file() else ["open"]
    runpy.run_module("n400lab", run_name="__main__")
