"""The papers' claims, each tested on the stored runs."""

from planshape.errors import InputError
from planshape.experiments.reporting.claims import revision_paper, shaping_paper
from planshape.experiments.reporting.claims.claim import Claim
from planshape.experiments.storage.study import Study
from planshape.options import check_choice

_PAPERS = {"shaping": shaping_paper.claims, "revision": revision_paper.claims}


def claims_of(study: Study) -> list[Claim]:
    found: list[Claim] = []
    for paper in dict.fromkeys(filter(None, (each.get("claims") for each in study.experiments))):
        check_choice("paper", paper, _PAPERS)
        try:
            found += _PAPERS[paper](study)
        except InputError as error:
            found.append(Claim("", f"The claims of the {paper} paper", "", str(error), None))
    return found
