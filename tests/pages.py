"""Working the page as a user does."""


def downloaded(page, button, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    download.value.save_as(folder / download.value.suggested_filename)
    return folder / download.value.suggested_filename


def click_pixels(page, pixels):
    to_screen = (
        "(canvas, [x, y]) => new DOMPoint(x, y).matrixTransform(canvas.getScreenCTM()).toJSON()"
    )
    # Choosing a tool can change the toolbar's height, and the picture refits a frame later.
    page.evaluate("new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
    for pixel in pixels.tolist():
        place = page.locator("#scene-viewer > svg").evaluate(to_screen, pixel)
        page.mouse.click(place["x"], place["y"])
