"""The programs that Jet is timed beside, and the names of their cases."""

from collections.abc import Collection, Iterator
from typing import Literal

Program = Literal["jet", "ik", "scoring", "grammar", "released"]

# A peer's case is named as the case of Jet's that it stands beside, with this in place of "jet".
PEER_NAMES: dict[Program, str] = {
    "ik": "ik_llama.cpp",
    "scoring": "scoring peer",
    "grammar": "grammar peer",
    "released": "released Jet",
}
LLAMA_CPP_PEERS: tuple[Program, ...] = ("scoring", "grammar")


def peer_case(jets_case: str, peer: Program) -> str:
    """Name the peer's counterpart of a case of Jet's."""
    return PEER_NAMES[peer] + jets_case.removeprefix("jet")


def pairs(cases: Collection[str]) -> Iterator[tuple[str, Program, str]]:
    """Yield each case of Jet's with each peer that ran beside it, and that peer's case."""
    for case in cases:
        for peer in PEER_NAMES:
            if case.startswith("jet") and peer_case(case, peer) in cases:
                yield case, peer, peer_case(case, peer)


def is_jets(case: str) -> bool:
    """Tell the names of Jet's cases from those of the peers'."""
    return not case.startswith(tuple(PEER_NAMES.values()))
