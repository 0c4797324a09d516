"""What the dashboards share around their panels: variables, links and annotations."""

from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.models import dashboard as model

from grafana.panels import BAD, SOURCE, Panel
from grafana.queries import scoped


def dashboard(name: str, title: str, description: str, rows: dict[str, list[Panel]]) -> model.Dashboard:
    board = (
        build.Dashboard(f"stream-xml / {title}")
        .uid(f"stream-xml-{name}")
        .description(description)
        .tags(["stream-xml"])
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(
            build.DashboardLink("stream-xml")
            .type(model.DashboardLinkType.DASHBOARDS)
            .tags(["stream-xml"])
            .placement(None)  # in sight, where the default is a menu
            .include_vars(True)
            .keep_time(True)
        )
        .with_variable(build.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(
            _choice("namespace", "Namespace", "stream_xml_build_info", "namespace")
            .include_all(True)
            .all_value(".*")  # which also matches where there is no Kubernetes, and so no such label
            .current(model.VariableOption(text="All", value="$__all"))
        )
        .with_variable(_choice("model", "Model", 'stream_xml_build_info{namespace=~"$namespace"}', "job"))
        .annotation(_marks("Drift", "stream_xml_last_drift_timestamp_seconds", "signal", BAD))
        .annotation(_marks("Rebuild", "stream_xml_last_rebuild_timestamp_seconds", "outcome", "blue"))
    )
    number = 0
    for heading, panels in rows.items():
        board.with_row(build.Row(heading).id(number := number + 1))
        for panel in panels:
            board.with_panel(panel.id(number := number + 1))
    built = board.build()
    for variable in built.templating.list_val:  # defaults of the SDK's that Grafana's schema does not have
        variable.auto = variable.auto_count = variable.auto_min = None
    return built


def _choice(name: str, title: str, series: str, label: str) -> build.QueryVariable:
    return (
        build.QueryVariable(name)
        .label(title)
        .datasource(SOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def _marks(name: str, timestamps: str, label: str, colour: str) -> build.AnnotationQuery:
    """Grafana renders an annotation as HTML, so it holds no label's name and no document's word."""
    return (
        build.AnnotationQuery()
        .name(name)
        .datasource(SOURCE)
        .icon_color(colour)
        .placement(None)
        .expr(scoped(f"1000 * max by ({label}) ({timestamps})"))
        .use_value_for_time(True)
        .title_format(name)
        .text_format("{{" + label + "}}")
    )
