"""Builds each kind of panel, variable and annotation with Grafana's foundation SDK."""

from typing import NamedTuple

from grafana_foundation_sdk.builders import common, dashboard, heatmap, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.heatmap import HeatmapColorMode
from grafana_foundation_sdk.models.prometheus import PromQueryFormat
from promql import Variable, build_matchers

DATA_SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
# Grafana takes a query's minimum step as the scrape interval, and makes $__rate_interval at least four times that.
# Its default of 15 s gives a 1 m window, in which rate() has no result at one scrape a minute.
MIN_STEP = "1m"


class Column(NamedTuple):
    title: str
    unit: str
    expression: str


def build_query(index: int, expression: str) -> prometheus.Dataquery:
    ref_id = chr(ord("A") + index)
    return prometheus.Dataquery().datasource(DATA_SOURCE).ref_id(ref_id).expr(expression).interval(MIN_STEP)


def build_stat_panel(title: str, description: str, unit: str, expression: str) -> stat.Panel:
    panel = stat.Panel().title(title).description(description).datasource(DATA_SOURCE).unit(unit).span(6).height(4)
    panel.color_mode(options.BigValueColorMode.NONE).graph_mode(options.BigValueGraphMode.NONE)
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    return panel.with_target(build_query(0, expression).instant())


def build_graph_panel(title: str, description: str, unit: str, queries: dict[str, str]) -> timeseries.Panel:
    """`queries` maps each legend format to its expression."""
    panel = timeseries.Panel().title(title).description(description).datasource(DATA_SOURCE).unit(unit)
    panel.span(12).height(8)
    legend = common.VizLegendOptions().show_legend(True).display_mode(options.LegendDisplayMode.LIST)
    panel.legend(legend.placement(options.LegendPlacement.BOTTOM))
    panel.tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI).sort(options.SortOrder.DESCENDING))
    for index, (legend_format, expression) in enumerate(queries.items()):
        panel.with_target(build_query(index, expression).range().legend_format(legend_format))
    return panel


def build_table_panel(title: str, description: str, columns: list[Column]) -> table.Panel:
    """The rows are sorted by the first column, in descending order."""
    panel = table.Panel().title(title).description(description).datasource(DATA_SOURCE).span(24).height(8)
    for index, column in enumerate(columns):
        target = build_query(index, column.expression).instant().format(PromQueryFormat.TABLE)
        properties = [
            model.DynamicConfigValue("displayName", column.title),
            model.DynamicConfigValue("unit", column.unit),
        ]
        panel.with_target(target).override_by_name(f"Value #{target.build().ref_id}", properties)
    panel.with_transformation(model.DataTransformerConfig("merge", options={}))
    panel.with_transformation(model.DataTransformerConfig("organize", options={"excludeByName": {"Time": True}}))
    return panel.sort_by([common.TableSortByFieldState().display_name(columns[0].title).desc(True)])


def build_heatmap_panel(title: str, description: str, unit: str, expressions: list[str]) -> heatmap.Panel:
    panel = heatmap.Panel().title(title).description(description).datasource(DATA_SOURCE)
    panel.span(12).height(8).max_data_points(120).calculate(False).y_axis(heatmap.YAxisConfig().unit(unit))
    panel.color(heatmap.HeatmapColorOptions().mode(HeatmapColorMode.SCHEME).scheme("Oranges").exponent(0.5).steps(64))
    panel.filter_values(heatmap.FilterValueRange().le(1e-9)).mode(options.TooltipDisplayMode.SINGLE)
    for index, expression in enumerate(expressions):
        target = build_query(index, expression).range().format(PromQueryFormat.HEATMAP).legend_format("{{le}}")
        panel.with_target(target)
    return panel


def build_query_variable(variable: Variable, narrowed_by: list[Variable]) -> dashboard.QueryVariable:
    builder = dashboard.QueryVariable(variable.name).label(variable.title).datasource(DATA_SOURCE)
    builder.query(f"label_values(gclog_jvm_info{{{build_matchers(narrowed_by)}}}, {variable.metric_label})")
    builder.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED).sort(model.VariableSort.ALPHABETICAL_ASC)
    # `.*` also matches the JVMs that lack the label.
    builder.multi(True).include_all(True).all_value(".*")
    return builder.current(model.VariableOption(text="All", value="$__all"))


class PrometheusAnnotation(model.AnnotationQuery):
    """Adds the fields of the Prometheus data source's annotations, which the SDK's model lacks."""

    def __init__(self, name: str, color: str, title_format: str, expression: str) -> None:
        super().__init__(name=name, datasource=DATA_SOURCE, enable=True, icon_color=color, expr=expression)
        self.title_format = title_format

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {
            "step": MIN_STEP,
            "titleFormat": self.title_format,
            "textFormat": "{{jvm}}",
            "tagKeys": "namespace,pod,instance,spark_app_name,spark_exec_id",
        }
