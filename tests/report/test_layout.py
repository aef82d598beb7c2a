"""A crowded report in a browser: nothing overflows, is clipped or overlaps."""

import shutil
import warnings
from itertools import combinations

import numpy as np
import pytest

import neurovnn as nv

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs the chromium program")

GROUPS = [f"Frontotemporal_dementia_with_motor_neuron_disease_variant_{n:02}" for n in range(8)]
GROUPS += ["W" * 60, "アルツハイマー病患者" * 6, "-1"]
SITES = [f"University Hospital of the Western Mountains, MRI scanner {n:02}" for n in range(30)]
# A4 is 794 px wide, and 680 within the margins.
SCREENS = {"phone": (390, 844), "A4 on screen": (794, 1123), "desktop": (1280, 800)}
SCREENS |= {"A4": (680, 1010)}

FAULTS = """() => {
  const page = document.documentElement, faults = [];
  const name = (each) => `${each.tagName} ${each.textContent.slice(0, 40)}`;
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
  for (const each of document.querySelectorAll("body *")) {
    const box = each.getBoundingClientRect();
    if (!box.width || each.closest("#cortex")) continue;
    if (each.tagName === "IMG" && page.clientWidth < 680) {
      const pixels = (box.width / each.style.getPropertyValue("--inches") / 72) * 7;
      if (pixels < 10) faults.push(`small text: ${each.alt}`);
      continue;
    }
    if (box.left < 0 || box.right > page.clientWidth) faults.push(`outside: ${name(each)}`);
    if (each.matches("select, .pan") || !each.clientWidth) continue;
    if (each.scrollWidth > each.clientWidth + 1) faults.push(`too wide: ${name(each)}`);
    if (each.scrollHeight > each.clientHeight + 3) faults.push(`too high: ${name(each)}`);
    const next = each.nextElementSibling?.getBoundingClientRect();
    if (next?.width && next.left < box.right - 1 && next.top < box.bottom - 1)
      faults.push(`overlaps: ${name(each)}`);
  }
  return faults;
}"""
BOXES = """(selector) => [...document.querySelectorAll(selector)].map((each) => {
  const box = each.getBoundingClientRect();
  return [each.textContent, box.left, box.top, box.right, box.bottom];
})"""


@pytest.fixture(scope="module")
def pages(trained, simulate, tmp_path_factory):
    folder, cohort = tmp_path_factory.mktemp("crowded"), simulate(420, 5, patient_share=0.65)
    people, rng = cohort.participants, np.random.default_rng(0)
    people["group"] = people["group"].where(people["group"] == "control", rng.choice(GROUPS, 420))
    people["site"], people["a score " * 7] = rng.choice(SITES, 420), rng.normal(size=420)
    people["participant_id"] = [f"sub-{'long' * 13}{n:04}" for n in range(420)]
    cohort = nv.Cohort(
        *(t.set_axis(people["participant_id"].array) for t in (cohort.thickness, people))
    )
    with warnings.catch_warnings(action="ignore", category=nv.NeuroVNNWarning):
        return [
            nv.write_report(
                trained, cohort, folder / "all.html", scores="a score " * 7, stages=GROUPS[:3]
            ),
            nv.write_report(
                trained, cohort, folder / "one.html", participant=cohort.thickness.index[0]
            ),
        ]


@pytest.fixture(scope="module")
def tab():
    with playwright.sync_playwright() as driver:
        # The rotatable map has a test of its own, and is slow without a graphics card.
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-3d-apis"]
        )
        tab = browser.new_context(offline=True).new_page()
        tab.set_default_timeout(120_000)
        yield tab


@pytest.mark.parametrize("which", [0, 1], ids=["cohort", "person"])
def test_the_page_fits(pages, tab, which):
    tab.goto(pages[which].as_uri())
    for name, (width, height) in SCREENS.items():
        tab.emulate_media(media="print" if name == "A4" else "screen")
        tab.set_viewport_size({"width": width, "height": height})
        assert tab.evaluate(FAULTS) == [], name
        first_screen = ".answers dd"
        if name != "phone" and name != "A4 on screen":
            first_screen += ", #section-1 table, #roc-chart img, #atrophy_map-chart img"
        boxes = tab.evaluate(BOXES, first_screen)
        assert len(boxes) >= 3 and max(box[4] for box in boxes) <= height, name
    assert max(bottom - top for _, _, top, _, bottom in tab.evaluate(BOXES, ".chart")) < height


def test_no_label_in_a_figure_is_cut_or_touches_another(pages, tab):
    files = sorted(pages[0].parent.glob("*_files/*.svg"))
    assert len(files) > 10
    for file in files:
        tab.goto(file.as_uri())
        (_, *frame), *boxes = tab.evaluate(BOXES, "svg, text")
        assert len(boxes) > 3
        inked = []
        for text, left, top, right, bottom in boxes:
            # A line's box includes the blank above and below its letters.
            blank = 0.25 * min(right - left, bottom - top)
            upright = len(text) < 4 or right - left > bottom - top
            across, down = (0, blank) if upright else (blank, 0)
            inked.append(
                (text, np.array([left + across, top + down, right - across, bottom - down]))
            )
        for text, box in inked:
            assert (box[:2] >= frame[:2]).all() and (box[2:] <= frame[2:]).all(), (file.name, text)
        for (one, first), (other, second) in combinations(inked, 2):
            apart = (first[2:] <= second[:2]).any() or (second[2:] <= first[:2]).any()
            assert apart, (file.name, one, other)


def test_every_group_is_drawn(pages):
    def drawn(pattern):
        files = pages[0].parent.glob(f"all_files/{pattern}.svg")
        return "".join(file.read_text("utf-8") for file in files)

    for name in ("thickness*", "atrophy_map*"):
        assert drawn(name).count("control</text>") == len(GROUPS)


def test_a_long_table_says_what_it_leaves_out(pages):
    assert "the first 100 of 165 rows. pairs.csv has them all" in pages[0].read_text("utf-8")
    assert "\n-1," in (pages[0].parent / "all_files/markers.csv").read_text("utf-8")
