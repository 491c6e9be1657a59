"""The Segment screen under a mouse, for the benchmark and the tests alike."""

from playwright.sync_api import expect


class Canvas:
    """Opens a batch. Places are (x, y) in an image of (height, width) `shape`, shown whole."""

    def __init__(self, page, address, shape):
        self.page, self.shape = page, shape
        page.goto(address)
        self.counted()

    def settle(self):
        expect(self.page.locator(".stage")).to_have_attribute("aria-busy", "false")

    def counted(self):
        self.settle()
        return int(self.page.get_by_text("counted in this image").inner_text().split()[0])

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def move(self, place):
        frame = self.page.get_by_label("The image", exact=True).bounding_box()
        height, width = self.shape
        zoom = min(frame["width"] / width, frame["height"] / height)
        self.page.mouse.move(
            frame["x"] + frame["width"] / 2 + (place[0] + 0.5 - width / 2) * zoom,
            frame["y"] + frame["height"] / 2 + (place[1] + 0.5 - height / 2) * zoom,
        )

    def draw(self, tool, *places):
        self.press(tool)
        self.settle()
        self.drag(*places)
        self.page.mouse.up()
        self.settle()

    def drag(self, *places):
        """The button stays down."""
        self.move(places[0])
        self.page.mouse.down()
        for place in places[1:]:
            self.move(place)
