"""Logos, site maps and the check's histogram as SVG. Their colours are in motifs.css."""

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from clustering.motifs.matrices import Motif
from clustering.motifs.models import PatternCheck
from clustering.motifs.tracks import Track

# Each fills the square from 0 to 100.
LETTERS = {
    "A": "M0 100 39 0H61L100 100H78L69 75H31L22 100ZM37 58H63L50 22Z",
    "C": "M98 24A52 50 0 1 0 98 76L80 66A31 32 0 1 1 80 34Z",
    "G": "M98 24A52 50 0 1 0 100 80V47H54V63H80V70A31 32 0 1 1 80 34Z",
    "T": "M0 0H100V18H61V100H39V18H0Z",
}
COLUMN, BIT = 20, 30  # a position's width and a bit's height, in the logo's units
FAINTEST = 0.02  # bits; a lower letter would be a smudge
MOST_MARKS = 200  # on one track


def logo(motif: Motif, *, axes: bool = False) -> SafeString:
    width, height = COLUMN * motif.width, 2 * BIT
    letters = "".join(
        f'<path class="base-{base}" d="{LETTERS[base]}" transform="matrix({(COLUMN - 1.5) / 100} 0 0 '
        f'{tall * BIT / 100:.4f} {COLUMN * place + 0.75} {height - (bottom + tall) * BIT:.2f})"/>'
        for place, stack in enumerate(motif.logo())
        for base, bottom, tall in stack
        if tall >= FAINTEST
    )
    box = f"0 0 {width} {height}"
    if axes:
        box = f"-24 -5 {width + 26} {height + 17}"
        letters += f'<path class="axis" d="M-5 0H-2V{height}H-5M-5 {BIT}H-2"/>'
        letters += "".join(f'<text x="-9" y="{height - bits * BIT + 2}">{bits}</text>' for bits in range(3))
        letters += f'<text transform="rotate(-90)" x="{-BIT}" y="-16">bits</text>'
        letters += "".join(
            f'<text x="{COLUMN * (place + 0.5)}" y="{height + 9}">{place + 1}</text>'
            for place in range(motif.width)
        )
    return format_html(
        '<svg class="logo" viewBox="{}" width="{}" role="img" aria-label="Logo of {}">{}</svg>',
        *(box, round(width * (2.8 if axes else 0.8)), motif.degenerate_consensus, SafeString(letters)),
    )


def site_map(track: Track) -> SafeString:
    """Sites on the forward strand stand above the line, and the others hang below it."""
    per_base = 100 / (track.scale or 1)
    marks = (
        (
            "minus" if mark.reverse else "plus",
            f"{mark.start * per_base:.2f}",
            8 * mark.reverse,
            f"{max((mark.end - mark.start) * per_base, 1):.2f}",
            f"{mark.start + 1:,}–{mark.end:,} ({'−' if mark.reverse else '+'})"
            + ("" if mark.p_value is None else f", p = {mark.p_value:.1e}"),
        )
        for mark in track.marks[:MOST_MARKS]
    )
    count = len(track.marks)
    return format_html(
        '<svg class="track" role="img" aria-label="{} in {} bases"><line y1="8" y2="8" x2="{}%"/>{}</svg>',
        f"{count} site{'s' * (count != 1)}",
        f"{track.length:,}",
        f"{track.length * per_base:.2f}",
        format_html_join(
            "", '<rect class="{}" x="{}%" y="{}" width="{}%" height="8"><title>{}</title></rect>', marks
        ),
    )


def histogram(check: PatternCheck) -> SafeString:
    """The random draws, with a line where the retrieved genes fall."""
    edges, counts, observed = check.histogram["edges"], check.histogram["counts"], check.observed or 0
    low, high = min(edges[0], observed), max(edges[-1], observed)

    def across(value: float) -> float:
        return round(30 + 240 * (value - low) / (high - low), 1)

    bars = "".join(
        f"M{across(left)} 70v{-52 * count / max(counts):.1f}H{across(right)}V70Z"
        for left, right, count in zip(edges, edges[1:], counts, strict=False)
    )
    return format_html(
        '<svg class="draws" viewBox="0 0 300 86" role="img" aria-label="Random groups of genes lie '
        'from {} to {}, and the retrieved genes at {}"><path d="{}"/><path class="axis" d="M0 70H300"/>'
        '<path class="observed" d="M{} 14V70"/><text x="{}" y="10">retrieved</text>'
        '<text x="{}" y="83">random genes</text></svg>',
        *(f"{value:.2f}" for value in (edges[0], edges[-1], observed)),
        *(bars, across(observed), across(observed), min(max(across(check.expected or 0), 40), 260)),
    )
