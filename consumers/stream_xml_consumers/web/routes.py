"""The routes, which are the same with a broker and without one."""

from collections.abc import Sequence

from msgspec.structs import replace
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import Route, Router

from stream_xml.errors import Cause, EventError
from stream_xml.events.codec import EventDecoder
from stream_xml.events.predictions import Request
from stream_xml_consumers.core.ports import Post, Posts
from stream_xml_consumers.core.sharing import SharedModel
from stream_xml_consumers.core.tracing import trace_of
from stream_xml_consumers.web import huggingface, openapi
from stream_xml_consumers.web.assets import asset_routes
from stream_xml_consumers.web.batching import Posting, Predicting
from stream_xml_consumers.web.descriptions import Accepted, Labels, ModelFacts
from stream_xml_consumers.web.endpoints import Endpoint, endpoint_routes
from stream_xml_consumers.web.parsing import read_events, read_query
from stream_xml_consumers.web.responses import json_response


def routes(shared: SharedModel, posts: Posts, default: Request, endpoints: Sequence[Endpoint]) -> Router:
    """`default` has what a request leaves unsaid."""
    predicting, posting, decoder = Predicting(shared), Posting(posts), EventDecoder()
    description = openapi.description(endpoints)

    async def predict(http: HttpRequest) -> Response:
        given = read_query(http.query_params)
        body = read_events(await http.body(), decoder)
        if given:
            async with predicting.model() as model:
                model.check(Request(**given))
        results = await predicting.predict(body.events, replace(default, **given))
        for index, result in enumerate(results):
            if isinstance(result, EventError):
                raise body.refusal(result, index)
        return json_response(results if body.is_list else results[0])

    async def teach(http: HttpRequest) -> Response:
        body = read_events(await http.body(), decoder)
        async with predicting.model() as model:
            vet = model.predictor.vetter(model.settings)
            for index, event in enumerate(body.events):
                try:
                    if event.id is None and not event.has_content:
                        raise EventError(Cause.INVALID, 'Feedback needs the "id" of its document.')
                    vet(event)
                    posts.check(event)
                except EventError as error:
                    raise body.refusal(error, index) from None
        if body.events:
            trace = trace_of((name.decode("latin-1"), value) for name, value in http.headers.raw)
            await posting.post(Post(body.events, trace))
        return json_response(Accepted(len(body.events)), 202)

    async def infer(http: HttpRequest) -> Response:
        return json_response(await huggingface.infer(await http.body(), default, predicting))

    async def labels(_: HttpRequest) -> Response:
        async with predicting.model() as model:
            return json_response(Labels.of(model.taxonomy))

    async def facts(_: HttpRequest) -> Response:
        async with predicting.model() as model:
            return json_response(ModelFacts.of(model))

    async def describe(_: HttpRequest) -> Response:
        return json_response(description)

    listed = [
        Route("/v1/predict", predict, methods=["POST"]),
        Route("/v1/events", teach, methods=["POST"]),
        Route("/v1/huggingface", infer, methods=["POST"]),
        Route("/v1/labels", labels),
        Route("/v1/model", facts),
        Route("/openapi.json", describe),
        *endpoint_routes(endpoints),
        *asset_routes(),
    ]
    return Router(listed, redirect_slashes=False)
