"""Renders a kustomization with the user's kubectl."""

import re
import shlex
import subprocess
from pathlib import Path

from service.cli.arguments import STANDARD_INPUT
from service.errors import InvalidError
from service.parsing.kustomizations import FILE_NAMES

# Kustomize's errors quote patches and a secretGenerator's literals, so only these parts of them are passed on.
SAFE_TO_SHOW = re.compile(
    r"(?:lstat|open) \S+: (?:no such file or directory|permission denied)"
    r"|yaml: line \d+: [a-z ',:<>\]}-]+(?: in File: \S+)?"
    r'|unknown field "\w+"'
    r"|security; file '[^'\n]+' is not in or below '[^'\n]+'"
    r"|(?:no matches for Id|no resource matches strategic merge patch|already registered id:) [^\s;]+"
    r"|cycle detected|must specify --enable-helm|external plugins disabled|kustomization.yaml is empty"
    r"|Found multiple kustomization files"
)


def kustomized_folder(name: str) -> Path | None:
    """The folder to render, if this is a kustomization file or a folder that has one."""
    path = Path(name)
    if name != STANDARD_INPUT and any((path / file).is_file() for file in FILE_NAMES):
        return path
    return path.parent if path.name in FILE_NAMES and path.is_file() else None


def render(folder: Path) -> bytes:
    try:
        # Absolute, or kubectl could take the name for a flag or for a repository to clone.
        done = subprocess.run(
            ["kubectl", "kustomize", str(folder.absolute())], stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except FileNotFoundError:
        raise InvalidError("needs kubectl, which is not on PATH: install it, or pipe in rendered YAML", "-k") from None
    except OSError as error:
        raise InvalidError(f"kubectl cannot be run: {error.strerror}", "-k") from None
    if done.returncode:
        causes = dict.fromkeys(SAFE_TO_SHOW.findall(done.stderr.decode(errors="replace")))
        advice = f"run `kubectl kustomize {shlex.quote(str(folder))}` for its whole message"
        raise InvalidError(f"kubectl failed with status {done.returncode}: {'; '.join([*causes, advice])}", str(folder))
    return done.stdout
