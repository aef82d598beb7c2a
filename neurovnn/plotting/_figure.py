"""The figure that every plot draws on."""

from io import BytesIO

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """A figure that pyplot does not hold, and that a notebook still shows."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()

    def _ipython_display_(self) -> None:
        # Otherwise matplotlib's inline backend, once loaded, embeds it at print resolution.
        from IPython.display import display

        display({"image/png": self._repr_png_(), "text/plain": repr(self)}, raw=True)
