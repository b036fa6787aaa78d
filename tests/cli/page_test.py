"""The HTML page, as a reader sees it in a browser. Its figures are held to the JSON report's."""
import re

import browser
from browser import shell

SET_UP = """
for name in leaks names usage disguise sparse; do
    $CC -g -O2 -w -fPIE -pie $SUBJECTS/$name.c -o $name || exit
done
for name in deep misuse; do $CC -g $SUBJECTS/$name.c -o $name || exit; done
tenure audit --snapshot=leaks.s ./leaks && tenure audit --snapshot=deep.s ./deep &&
tenure audit --snapshot=usage.s ./usage kgmslfoec
"""

# WebDriver's codes.
TAB, ENTER, ESCAPE, END, RIGHT, DOWN = "\ue004", "\ue007", "\ue00c", "\ue010", "\ue014", "\ue015"

LABELS = {"definite": "definitely lost", "indirect": "indirectly lost", "possible": "possibly lost",
          "reachable": "still reachable", "in_use": "in use", "peak": "at the peak",
          "allocated": "allocated", "temporary": "temporary", "mapped": "mapped"}


def size(count):
    for unit in "KMG":
        if 1024 <= count < 1024 * 1024:
            return f"{count / 1024:.1f} {unit}iB"
        if count >= 1024:
            count /= 1024
    return f"{count} B"


def amount(figures):
    return f"{figures['bytes']:,} bytes in {figures['blocks']:,} block"


def holds(text, *parts):
    """The parts must come in this order."""
    assert re.search(".*".join(map(re.escape, parts)), text, re.S), f"{parts} are not in:\n{text}"


def equal(actual, expected):
    assert actual == expected, f"{actual!r} is not {expected!r}"


def sections(page):
    return page.run("return all('section').map(section => section.id)")


def site_rows(page):
    """The name and exact bytes in each row, of every page."""
    return page.run("""
        const rows = [], [next] = all('#sites .pager button + button');
        for (;; next.click()) {
          for (const row of all('#sites tbody tr'))
            rows.push([row.querySelector('summary > code').innerText, +row.cells[2].innerText.replaceAll(',', '')]);
          if (!next || next.disabled) return rows;
        }""")


def inspect(flags, steps, ask):
    shell(f"rm -f ready; mkfifo ready; tenure run {flags} ./usage {steps}P >ready & pid=$!; "
          f"read line <ready; {ask} --snapshot=live.s $pid; status=$?; kill -9 $pid; exit $status")


def test_the_verdict_opens_on_leaks_and_blames_their_roots(page):
    report = page.open("leaks.s")
    equal(page.texts("#verdict h2")[0], "3.0 KiB leaked, in 5 blocks")
    holds(page.text("#verdict-leaks"), "2.9 KiB", "lose_buffers (leaks.c:", "40 B", "new_node",
          "and through them 24 bytes more",
          *(amount(report["leaks"][kind]) for kind in list(LABELS)[:4]))
    page.click("#verdict-leaks button", "new_node")
    [site] = [site for site in report["sites"] if site["held_indirect_bytes"]]
    holds(page.text("#sites tr:has([open])"), "through them 24 bytes", "at malloc", "by xmalloc", "by new_node", "[inlined]",
          "by lose_node", "by main", site["id"], amount(site["definite"]))
    assert page.texts("[open] .stack li")[-1].startswith("by main ")
    page.click("#verdict-leaks button", "still reachable")
    page.click("#sites summary", "keep_table")
    holds(page.text("#sites [open]"), "kept alive by global registry", "40 bytes from new_node",
          "70,000 bytes from this site", "by generation")


def test_every_site_can_be_reached_with_the_figures_of_the_json(page):
    report = page.open("usage.s")
    assert len(report["sites"]) > 200
    for key in "definite", "reachable", "in_use", "peak", "allocated", "temporary", "mapped":
        expected = [[site["name"], site[key]["bytes"]] for site in report["sites"]
                    if site[key]["blocks"]]
        exact = f"{sum(count for _, count in expected):,} bytes"
        page.click("#site-measures label", LABELS[key])
        rows = site_rows(page)
        equal(sorted(rows), sorted(expected))
        equal([count for _, count in rows], sorted((count for _, count in rows), reverse=True))
        holds(page.text("#site-count"), f"{len(rows)} of {len(report['sites'])} sites", exact)
    page.click("#site-measures label", "all sites")
    page.click("#sites th button", "site")
    equal([name for name, _ in site_rows(page)], sorted(site["name"] for site in report["sites"]))


def test_the_profile_is_that_of_the_json(page):
    shell("tenure audit --snapshot=peak.s ./usage kfowecm")
    report = page.open("peak.s")
    holds(page.texts("#verdict article")[0], "peaked at 19.1 MiB", amount(report["peak"]), "fill (")
    holds(page.text("#verdict-allocated"), amount(report["allocated"]), "20% of those were temporary")
    holds(page.text("#verdict-mapped"), size(report["mapped"]["bytes"]), "map (usage.c")
    holds(page.text("#moment-words"), "The peak", f"{report['peak']['bytes']:,} bytes")
    holds(page.text("#moment-sites"), "fill (", "19.1 MiB", "keep_table (", "68.4 KiB")
    page.find("#moment").send_keys(END)
    holds(page.text("#moment-words"), f"{report['timeline'][-1]['bytes']:,} bytes")
    if not page.run("return 'Dygraph' in window"):
        raise browser.Skip("built without dygraphs")
    holds(page.text("footer"), "dygraphs", "MIT")
    # The largest site's colour fills much of a chart that is as wide as the page.
    width, share = page.run("""
        const canvas = all('#timeline canvas')[0], {width, height} = canvas;
        const pixels = new Uint32Array(canvas.getContext('2d').getImageData(0, 0, width, height).data.buffer);
        return [width, pixels.filter(pixel => pixel === 0xffc4823b).length / pixels.length];""")
    timeline = report["timeline"]
    area = sum(point["bytes"] for point in timeline) / len(timeline) / report["peak"]["bytes"]
    assert width > 1200 and 0.6 * area < share < area, (width, share, area)


def test_the_filter_sees_every_frame_and_shows_its_match(page):
    report = page.open("deep.s", "--num-callers=4")
    page.fill("#filter", " OUTERMOST")
    equal([count for _, count in site_rows(page)], [300000])
    holds(page.text("#sites tbody"), "descend", "through outermost")
    equal(page.texts("#sites mark"), ["outermost"])
    for unseen in "by ", "site", "malloc", "subjects/", "libc", "_start":
        page.fill("#filter", unseen)
        equal((unseen, site_rows(page)), (unseen, []))
    page.fill("#filter", report["sites"][0]["id"])
    equal(page.texts("#sites mark"), [report["sites"][0]["id"]])
    page.fill("#filter", "subjects/")
    page.click("#whole-names")
    equal(page.texts("#sites summary > code mark"), ["subjects/"] * 4)


def test_the_flame_graph_loses_no_byte_and_keeps_the_way_out_near(page):
    page.open("deep.s")
    holds(page.text("#flame-count"), "800,018 bytes")
    holds(page.text("#flame-boxes"), "all", "781.3 KiB", "main", "untouched", "488.3 KiB")
    page.find("#flame-boxes").send_keys(DOWN, DOWN, RIGHT, RIGHT)
    holds(page.text("#flame-detail"), "2 smaller calls: 18 bytes")
    page.press(ENTER)
    equal(page.texts("#flame-boxes span"), ["2 smaller calls", "tiny", "tinier"])
    equal(page.texts("#flame-boxes small"), ["18 B", "11 B", "7 B"])
    page.press(ESCAPE, ESCAPE)
    page.click("#flame-boxes div", "descend, and deeper")
    equal(page.texts("#flame-boxes span"), ["descend"] * 20)
    assert page.run("const {top, bottom} = all('#flame-trail')[0].getBoundingClientRect();"
                    "return top > 0 && bottom < innerHeight")
    page.click("#flame-trail button", "all")
    equal(page.texts("#flame-boxes span")[0], "all")
    page.fill("#flame-search", "tini")
    holds(page.text("#flame-count"), "7 bytes leaked")
    equal(page.texts("#flame-boxes .found span"), ["tinier"])
    page.click("#flame-inverted")
    equal(page.texts("#flame-boxes span"), ["all", "tinier", "main"])
    page.click("#flame-sites")
    equal([count for _, count in site_rows(page)], [7])


def test_flame_graphs_add_up_to_the_json(page):
    report = page.open("usage.s")
    for key in "in_use", "peak", "allocated", "temporary", "mapped":
        page.click("#flame-measures label", LABELS[key])
        holds(page.text("#flame-count"), f"{report[key]['bytes']:,} bytes")
    page.click("#flame-measures label", "allocated")
    page.fill("#flame-search", "from_site")
    expected = sum(site["allocated"]["bytes"] for site in report["sites"] if "from_site" in site["name"])
    holds(page.text("#flame-count"), f"{expected:,} bytes")


def test_the_map_and_the_ledger_agree(page):
    ledger = page.open("usage.s")["ledger"]
    assert ledger["releasable"] > ledger["rounding"] > 0
    parts = ["live", "leaked", "rounding", "pinned", "releasable"]
    holds(page.text("#ledger"), *(f"{ledger[key]:,} byte" for key in parts + ["metadata", "not_heap"]))
    equal([text for text in page.texts("#map-legend li") if not text.startswith("metadata")],
          [f"{key} {size(ledger[key])}" for key in parts if ledger[key]])
    ledger = page.open("deep.s")["ledger"]
    holds(page.text("#untouched"), size(ledger["untouched"]),
          f"only {size(ledger['leaked'])} of the 781.3 KiB that leaked")
    assert "heap-map" not in sections(page)
    page.open("leaks.s")
    page.driver.execute_async_script("const [done] = arguments; requestAnimationFrame(() => setTimeout(done))")
    height, painted = page.run("""
        const [map] = all('#map'), {width, height} = map;
        return [height, new Uint32Array(map.getContext('2d').getImageData(0, 9, width, 1).data.buffer)
                          .filter(Boolean).length / width];""")
    assert height < 30 and 0 < painted < 0.5, (height, painted)


def test_the_keyboard_reaches_the_filter_and_the_map(page):
    page.open("usage.s")
    page.press(TAB, TAB, ENTER)
    equal(page.focused(), "filter")
    page.press("keep_t")
    equal([count for _, count in site_rows(page)], [70000])
    page.press(TAB, "/")
    equal(page.focused(), "filter")
    page.find("nav a", "Heap map").send_keys(ENTER)
    page.press(TAB)
    equal(page.focused(), "map")
    first = page.text("#map-detail")
    page.press(RIGHT)
    assert first.startswith("At +") and page.text("#map-detail") != first


def test_users_text_stays_text(page):
    shell("""tenure audit --snapshot=odd.s ./names '</script><!--<i>' '' "it's" 'a  b' plain""")
    shell("printf '{\\n<img src=x>\\nMemcheck:Leak\\nfun:malloc\\n}\\nleak:none\\n' >odd.supp")
    page.open("odd.s")
    equal(page.text("h1"), """./names '</script><!--<i>' '' 'it'\\''s' 'a  b' plain""")
    page.click("#sites summary")
    for place in "#verdict", "#moment-sites", "#sites .stack", "#flame-boxes":
        holds(page.text(place), "<b>bold;name")
    holds(page.text("#sites .stack"), "<img src=x", "\\x1b[2J.c")
    equal(page.run("return document.querySelectorAll('img, b, i, [src], [href]:not([href^=\"#\"])').length"), 0)
    page.open("odd.s", "--suppressions=odd.supp")
    holds(page.text("#verdict-leaks"), "Nothing leaked that is not suppressed", "99 bytes in 1 block")
    holds(page.text("#suppressions"), "<img src=x> (odd.supp:", "99", "1 suppression matched nothing")


def test_long_names_are_readable_on_a_narrow_screen(page):
    shell("$CXX -g $SUBJECTS/nested.cc -o nested && tenure audit --snapshot=nested.s ./nested")
    page.open("nested.s", width=600)
    page.click("#site-measures label", "indirectly lost")
    page.click("#sites summary")
    holds(page.text("#sites .stack"), "calls in the standard library", "copy_for_")
    page.click("#whole-names")
    page.click("#sites summary")
    holds(page.text("#sites .stack"), "std::char_traits<char>")
    equal(page.run("return all('html, .scrolls').filter(node => node.scrollWidth > node.clientWidth).length"), 0)
    assert page.run("return all('#sites td')[0].offsetWidth") > 300


def test_what_is_worst_comes_first(page):
    shell("tenure audit --check-collect --collect-every=1M --snapshot=unsafe.s ./disguise xor")
    page.open("unsafe.s")
    holds(page.text("#verdict .alarm:first-child"), "UNSAFE", "777 bytes", "hold (disguise.c")
    shell("! tenure audit --snapshot=misuse.s ./misuse late")
    page.open("misuse.s")
    holds(page.text("#verdict .alarm:first-child"), "Double free", "second_free", "first freed",
          "first_free", "--free-stacks", "allocated", "make")
    shell("tenure audit --json=known.json ./usage k")
    page.open("leaks.s", "--baseline=known.json")
    holds(page.text("#verdict .alarm:first-child"), "3 leaks new or grown", "lose_buffers", "new",
          "3,000 bytes in 3 blocks")


def test_fragmentation_and_compaction(page):
    shell("tenure audit --compact --snapshot=merged.s ./sparse")
    page.open("merged.s")
    holds(page.text("#compaction"), "merged into", "1.0 MiB left alone: in the large object heap", "locked")
    shell("! tenure audit --snapshot=sparse.s ./sparse")
    report = page.open("sparse.s")
    holds(page.texts("#verdict article")[0], f"pin {size(report['ledger']['pinned'])}", "main (sparse.c")
    fullest = max(report["size_classes"], key=lambda row: row["resident_bytes"])
    holds(page.texts("#classes tbody tr")[0], str(fullest["slot_bytes"]), size(fullest["pinned_bytes"]))


def test_figures_from_an_early_snapshot_are_dated(page):
    shell("! tenure audit --memory-limit=64M --snapshot=early.s ./usage uuuuuK")
    page.open("early.s")
    holds(page.text("#verdict-peak"), f"{size(76021760)} was in use at the end")
    for part in "#verdict-leaks", "#verdict-reachable", "#verdict-memory", "#memory":
        holds(page.text(f"{part} h2"), ", after ")


def test_a_heap_that_was_not_examined_is_never_called_clean(page):
    shell("! tenure audit --snapshot=killed.s ./usage kfeK")
    inspect("--sample=8K", "f", "tenure inspect --quick")
    for snapshot, words in ("killed.s", "killed by SIGKILL"), ("live.s", "peaked at about"):
        report = page.open(snapshot)
        holds(page.text("body"), "not examined", "leaks were not looked for", amount(report["in_use"]))
        holds(page.text("body"), words)
        equal(sections(page), ["verdict", "history", "sites", "flame"])
        assert "still reachable" not in page.text("body")
    inspect("--inspect", "kl", "tenure inspect")
    page.open("live.s")
    equal(sections(page), ["verdict", "memory", "heap-map", "classes"])
    assert "leaked" not in page.text("body") and "leaks were not looked for" in page.text("#verdict")
    shell("$CC -fno-builtin $SUBJECTS/../../replacing/own_malloc.c $SUBJECTS/leaks.c -o own && "
          "tenure audit --snapshot=own.s ./own")
    page.open("own.s", status=125)
    holds(page.text("main"), "its own malloc", "could not be examined")
    equal(sections(page), ["verdict"])


def test_collect_mode_blames_what_it_reclaimed(page):
    inspect("--collect --sample=8K", "llll", "tenure control $pid collect && tenure inspect")
    report = page.open("live.s")
    holds(page.text("#verdict-reclaimed"), size(report["reclaimed"]["bytes"]), "lose_large")


def test_a_version_1_snapshot_opens_whole(page):
    report = page.open("$SAMPLES/version-1.snapshot")
    holds(page.text("#verdict-leaks"), amount(report["leaks"]["definite"]))
    equal(sections(page), ["verdict", "sites", "flame", "memory", "heap-map", "classes"])
    page.click("#site-measures label", "all sites")
    equal(len(site_rows(page)), len(report["sites"]))
    # Its cells do not tell rounding from free pages, and the map must not guess.
    equal([text for text in page.texts("#map-legend li") if re.match(r"(rounding|metadata) \d", text)], [])
    holds(page.text("#map-legend"), "rounding or releasable")


def test_many_sites_make_few_elements(page):
    shell("$CC -g $SUBJECTS/sites.c -o many && tenure audit -q --snapshot=many.s ./many")
    report = page.open("many.s", "--num-callers=20")
    holds(page.text("#site-count"), "of 4,096 sites", f"{report['leaks']['definite']['bytes']:,} bytes")
    assert page.run("return document.querySelectorAll('*').length") < 2000
    page.fill("#sites .pager input", "9999")
    equal(len(page.texts("#sites tbody tr")), report["leaks"]["definite"]["blocks"] % 15 or 15)


def test_a_comparison_fits_a_narrow_window(page):
    shell("tenure compare -n2 --compact --html=page.html true")
    for width in 360, 500, 700:
        page.show(width)
        holds(page.text("#figures"), "MiB", "noise unknown")
        equal(page.run("return all('td').filter(cell => cell.getBoundingClientRect().right > innerWidth).length"), 0)


browser.main(globals(), SET_UP)
