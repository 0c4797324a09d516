"""`python -m grafana.build` writes the dashboards to grafana/dashboards."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana.model import model
from grafana.overview import overview
from grafana.quality import quality

FOLDER = Path(__file__).parent / "dashboards"


def rendered() -> dict[Path, str]:
    return {
        FOLDER / f"{make.__name__}.json": json.dumps(make(), cls=JSONEncoder, indent=1, sort_keys=True) + "\n"
        for make in (overview, quality, model)
    }


if __name__ == "__main__":
    for path, content in rendered().items():
        path.write_text(content, "utf-8")
