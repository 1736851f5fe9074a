"""Reads back what a chart drew."""

import re
from xml.etree import ElementTree

import numpy as np


def paths(figure, colour):
    drawing = ElementTree.fromstring(figure).find("div/svg")
    return [
        path.get("d") for path in drawing.iter("path") if colour in (path.get("stroke"), path.get("fill"))
    ]


def points(path):
    return np.array(re.findall(r"([\d.]+),([\d.]+)", path), float)
