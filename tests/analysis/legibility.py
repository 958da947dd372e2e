"""Finds labels that overlap or leave the sheet."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from meshbench_analysis.render.figures import render


def _faults(drawing, monkeypatch):
    drawn = {}
    with render.styled(), monkeypatch.context() as patch:
        figure = drawing.draw()
        draw = Text.draw

        def noting(text, renderer):
            draw(text, renderer)
            if text.get_visible() and text.get_text().strip():
                drawn[text] = text.get_window_extent(renderer).padded(-0.5)

        patch.setattr(Text, "draw", noting)
        FigureCanvasAgg(figure).draw()
    assert drawn
    sheet = figure.bbox
    cut = [text for text, box in drawn.items() if sheet.count_contains(box.corners()) < 4]
    return cut + [
        pair for pair in combinations(drawn, 2) if drawn[pair[0]].overlaps(drawn[pair[1]])
    ]


def assert_legible(drawings, monkeypatch):
    faults = {each.files[0].name: _faults(each, monkeypatch) for each in drawings}
    assert {name: found for name, found in faults.items() if found} == {}
