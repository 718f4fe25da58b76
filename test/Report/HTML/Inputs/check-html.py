"""Uses the report of page.cu, and one with hostile names, as a reader would."""
import sys

from browser import Browser

NAMES = "#kernels td:first-child"


def expect(found, wanted):
    assert found == wanted, f"{found!r} is not {wanted!r}"


def check_self_contained(browser):
    expect(len(browser.seen("Network.requestWillBeSent")), 1)
    expect(browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown"), [])
    expect(browser.evaluate("[document.title, document.images.length, document.scripts.length]"),
           ["kernel-opt report", 0, 1])


def check_table(browser):
    expect(browser.texts(NAMES), ["reverse", "chase", "fill<7>"])
    browser.click("#kernels th:nth-child(1) button")
    expect(browser.texts(NAMES), ["chase", "fill<7>", "reverse"])
    browser.click("#kernels th:nth-child(10) button")
    browser.click("#kernels th:nth-child(10) button")
    expect(browser.texts("#kernels td:nth-child(10)"), ["40,000", "256", "0"])
    browser.click("#kernels th:nth-child(7) button")
    expect(browser.texts("#kernels td:nth-child(7)"), ["15.6% ", "100% ", "100% "])
    browser.click("#filter")
    browser.call("Input.insertText", text="FAULT")
    expect(browser.texts(NAMES), ["reverse"])


def check_figures(browser):
    expect(len(browser.texts("figure.curve svg")), 9)
    assert browser.box("#kernel-1 .curve .line")["height"] > 10
    expect(browser.texts("#kernel-1 figcaption b")[::2], ["now 64", "now 40,000"])
    assert any("at = next[at];" in row for row in browser.texts("#kernel-1 .source tr"))
    assert len(browser.texts("#kernel-1 .source .bar")) > 3
    assert "at = next[at];" in browser.texts("#kernel-1 .chain code")


def check_race(browser):
    writer, reader = browser.texts(".timelines .access")
    assert "<img src=x" in writer and "writes the same bytes" in writer, writer
    assert "tile[63 - t]" in reader and "reads shared bytes" in reader, reader
    assert "mirror(tile, t)" in browser.texts(".lane.second .call")[0]
    assert all(name.startswith("thread (") for name in browser.texts(".lane h5"))
    first, second = browser.box(".first .access"), browser.box(".second .access")
    assert first["right"] < second["left"] and first["top"] < second["top"]


def main(page, hostile, profile):
    browser = Browser(profile)
    try:
        browser.open(page)
        check_table(browser)
        check_figures(browser)
        check_race(browser)
        check_self_contained(browser)
        browser.open(hostile)
        expect(browser.texts(NAMES)[0], "\"'><img src=x></script>&amp;{}")
        check_self_contained(browser)
    finally:
        browser.close()


main(*sys.argv[1:])
