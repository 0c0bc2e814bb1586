# Sourced by the other scripts: checks Java, and installs the project into .venv.
cd "$(dirname "$0")/.."

java_version=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
if [ "${java_version:-0}" -lt 17 ]; then
    echo "c45spark needs Java 17 or 21: install it, and put it on the PATH or in JAVA_HOME." >&2
    exit 2
fi

install() {
    [ -x .venv/bin/pip ] || python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check --editable "$1"
    PATH="$PWD/.venv/bin:$PATH"
}
