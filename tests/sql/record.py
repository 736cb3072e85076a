"""Records Spark's answers to the case files, and shows where the translation differs.

python -m tests.sql.record [FILE_OR_FOLDER ...]     new and changed cases; --all asks for every one
python -m tests.sql.record --try < cases.txt        prints both answers, and stores nothing
python -m tests.sql.record --serve PORT             keeps Spark running; name it in SDL_SPARK_PORT
"""

import argparse
import json
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from sdl.sql.errors import SqlError
from tests.sql.harness.cases import case_files, read_answers, read_cases, write_answers
from tests.sql.harness.compare import Embedded
from tests.sql.harness.oracle import Oracle, open_oracle, serve

SHOWN_DIFFERENCES = 5


def report(embedded, case, answer):
    differences = embedded.differences(case, answer)
    if differences:
        print(f"DIFFERS {case.sql}" + (f"  [{case.zone}]" if case.zone != "UTC" else ""))
        for line in differences[:SHOWN_DIFFERENCES]:
            print(f"    {line[:600]}")
        if len(differences) > SHOWN_DIFFERENCES:
            print(f"    and {len(differences) - SHOWN_DIFFERENCES} more")
    return bool(differences)


def record(oracle, path, again):
    cases, embedded = read_cases(path.read_text(encoding="utf-8")), Embedded()
    stored = {} if again else read_answers(path)
    answers = {case.key: stored.get(case.key) or oracle.ask(case.question) for case in cases}
    write_answers(path, answers)
    wrong = sum(report(embedded, case, answers[case.key]) for case in cases)
    print(f"{path.parent.name}/{path.name}: {len(cases)} cases, {wrong} differ")
    return wrong


def try_out(oracle, text, shows_sql):
    embedded = Embedded()
    for case in read_cases(text):
        answer = oracle.ask(case.question)
        print(f"{case.sql}\n    Spark: {json.dumps(answer, ensure_ascii=False)}")
        if shows_sql:
            with suppress(SqlError):
                print(f"    SQL: {embedded.translation(case).sql}")
        report(embedded, case, answer)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--try", dest="tries", action="store_true")
    parser.add_argument("--sql", action="store_true", help="with --try, also prints the DuckDB SQL")
    parser.add_argument("--serve", type=int)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Oracle(folder) if options.serve else open_oracle(folder)) as oracle,
    ):
        if options.serve:
            return serve(oracle, options.serve)
        if options.tries:
            return try_out(oracle, sys.stdin.read(), options.sql)
        wanted = [path.resolve() for path in options.paths]
        files = [file for file in case_files() if not wanted or any(map(file.is_relative_to, wanted))]
        return min(1, sum(record(oracle, file, options.all) for file in files))


if __name__ == "__main__":
    sys.exit(main())
