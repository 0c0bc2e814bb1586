# Sourced by the other scripts: installs the project into .venv, and looks for Java.
cd "$(dirname "$0")/.."

has_java() {
    version=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
    [ "${version:-0}" -ge 17 ]
}

install() {
    [ -x .venv/bin/pip ] || python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check --editable "$1"
    PATH="$PWD/.venv/bin:$PATH"
    c45spark compile >/dev/null  # In case .venv has an older Numba than the build had.
}
