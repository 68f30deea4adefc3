"""Check Java before Spark starts, since Spark's own failure is a page of stack trace."""

import os
import re
import shutil
import subprocess
import sys

from spark_anchor.errors import InputError


def supported_versions(spark_version: str) -> range:
    release = tuple(int(part) for part in spark_version.split(".")[:2])
    if release < (4, 0):
        return range(8, 18)  # Spark 3.5's Arrow fails on Java 21
    return range(17, 23 if release < (4, 2) else 26)


def check_java() -> None:
    from pyspark import __version__ as spark_version

    supported = supported_versions(spark_version)
    wanted = "Java 17 or 21" if 21 in supported else "Java 8, 11 or 17"
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    version = _major_version(java) if java else None
    if version in supported:
        return
    if version is not None:
        found = f"{java} is Java {version}"
    else:
        found = f"JAVA_HOME ({home}) holds no working Java" if home else "no Java was found"
    raise InputError(
        f"Spark {spark_version} needs {wanted}, but {found}: install one, such as OpenJDK 17, "
        "and point JAVA_HOME at it."
    )


def _major_version(java: str) -> int | None:
    try:
        printed = subprocess.run([java, "-version"], capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(r'version "(?:1\.)?(\d+)', printed.stderr + printed.stdout)
    return int(found[1]) if found else None


if __name__ == "__main__":  # for `make test`
    try:
        check_java()
    except InputError as error:
        sys.exit(str(error))
