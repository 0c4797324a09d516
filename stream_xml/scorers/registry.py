"""The rebuilt scorers, by the names that settings and snapshots know them by."""

from stream_xml.scorers.base import Scorer
from stream_xml.scorers.centroids.scorer import Centroids
from stream_xml.scorers.dismec.scorer import DiSMEC
from stream_xml.scorers.fastxml.scorer import FastXML
from stream_xml.scorers.knn import KNN
from stream_xml.scorers.leml.scorer import LEML
from stream_xml.scorers.names.scorer import Names
from stream_xml.scorers.pte.scorer import PTE
from stream_xml.scorers.refit.scorer import Refit

REBUILT: dict[str, type[Scorer]] = {
    "refit": Refit,
    "fastxml": FastXML,
    "leml": LEML,
    "pte": PTE,
    "dismec": DiSMEC,
    "names": Names,
    "centroids": Centroids,
    "knn": KNN,
}
