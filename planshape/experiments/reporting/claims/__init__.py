"""The papers' claims, each tested on the stored runs."""

from glob import escape

from planshape.errors import InputError
from planshape.experiments.reporting.claims import revision_paper, shaping_paper
from planshape.experiments.reporting.claims.claim import Claim
from planshape.experiments.storage.study import Study
from planshape.options import check_choice

_PAPERS = {"shaping": shaping_paper.claims, "revision": revision_paper.claims}


def claims_of(study: Study) -> list[Claim]:
    found: list[Claim] = []
    for experiment in study.experiments:
        if not (paper := experiment.get("claims")):
            continue
        check_choice("paper", paper, _PAPERS)
        try:  # Each on its own runs, which another experiment's must not be taken for.
            found += _PAPERS[paper](Study(study.folder, escape(experiment["file"])))
        except InputError as error:
            found.append(Claim("", f"The claims of the {paper} paper", "", str(error), None))
    return found
