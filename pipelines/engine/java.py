"""Whether this machine can start Spark's JVM, and whether spark-submit already has."""

import os
import re
import shutil
import subprocess
from pathlib import Path

LEAST_JAVA = 25
INSTALL_JAVA = (
    "Java 25 or later is needed: install it with 'apt install openjdk-25-jre-headless' "
    "or 'brew install openjdk@25', and point JAVA_HOME at it."
)


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def has_java() -> bool:
    home = os.environ.get("JAVA_HOME")
    if not (java := shutil.which("java", path=str(Path(home, "bin")) if home else None)):
        return False
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)', banner)
    return version is not None and int(version[1]) >= LEAST_JAVA
