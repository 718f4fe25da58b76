"""The modules of the synchronisation verifier's test that this one uses."""

import importlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[3] / "Sync" / "Soundness" / "Inputs"))

summary = importlib.import_module("summary")
verifier = importlib.import_module("verifier")
