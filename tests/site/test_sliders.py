"""Every control of every widget changes what is shown, and a page needs no script to be read."""

import pytest

from marginbook.book import notebooks

WIDGETS = {
    path.stem: frames
    for path in notebooks.select([])
    if (frames := [c.metadata.frames for c in notebooks.read(path).cells if "frames" in c.metadata])
}
# The pictures are named after their content. The caption is left out, since it always changes.
SHOWN = """frame => [...frame.childNodes].filter(node => node.className !== "setting")
    .map(node => node.querySelector?.("img")?.src ?? node.textContent).join()"""


def move(control, key):
    """Press a key on a control. If that moves it, wait for the frame of the new setting."""
    caption = control.locator("xpath=../..").locator(".setting")
    value, old = control.input_value(), caption.element_handle()
    control.press(key)
    if control.input_value() != value:
        control.page.wait_for_function("old => !old.isConnected", arg=old)


@pytest.mark.parametrize("name", WIDGETS)
def test_each_control_changes_the_frame(reader, name):
    page = reader.open(f"notebooks/{name}.html")
    for widget, frames in zip(page.locator(".sliders").all(), WIDGETS[name], strict=True):
        controls, frame = widget.locator("input, select"), widget.locator(".frame")
        assert controls.count() == len(frames["values"])
        for control in controls.and_(page.locator(":enabled")).all():
            label = control.evaluate("control => control.labels[0].textContent")
            start, first = int(control.input_value()), frame.evaluate(SHOWN)
            shown = set()
            for key in ("End", "Home"):
                move(control, key)
                shown.add(frame.evaluate(SHOWN))
                value = control.evaluate("c => c.ariaValueText ?? c.selectedOptions[0].textContent")
                assert f"{label} = {value}" in frame.locator(".setting").text_content()
            for _ in range(start):
                move(control, "ArrowRight" if control.get_attribute("type") else "ArrowDown")
            assert len(shown | {first}) > 1, f"{label} changes nothing"
            assert frame.evaluate(SHOWN) == first, f"{label} did not start at its default"
        move(controls.and_(page.locator(":enabled")).first, "End")
    assert not (faults := reader.faults(["narrow"])), "\n".join(faults)


def test_without_scripts_a_widget_is_a_picture(new_reader, site):
    page = new_reader(site, java_script_enabled=False).open("notebooks/02_two_view_update.html")
    assert page.locator(".sliders .frame img").first.is_visible()
    assert page.locator(".sliders .setting").first.is_visible()
    assert not page.locator(".sliders .controls").first.is_visible()
