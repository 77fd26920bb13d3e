"""The application of `tutelage serve`, and its plain routes for predictions."""

from typing import Annotated

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.types import ASGIApp

from tutelage import limits
from tutelage.models.model import Model
from tutelage.progress import Reporter
from tutelage.web.explaining import explain_errors
from tutelage.web.guard import Guard, Rules, same_token
from tutelage.web.serving import ml_backend
from tutelage.web.serving.served_model import ServedModel


class Texts(BaseModel):
    model_config = ConfigDict(extra="forbid")
    texts: Annotated[list[str], Field(max_length=limits.PREDICTION_REQUEST_TEXTS)]


def create_app(model: Model, version: str, token: str, reporter: Reporter, *, loopback: bool = True) -> ASGIApp:
    app, served = FastAPI(openapi_url=None), ServedModel(model, reporter)

    @app.post("/api/predict")
    def predictions(body: Texts) -> JSONResponse:
        """Predict every question for each text, and say which texts are unlike the training texts."""
        return JSONResponse({"model_version": version, **served.reply(body.texts)})

    @app.get("/api/model")
    def describe() -> JSONResponse:
        """The model's version and questions."""
        return JSONResponse({"model_version": version, "questions": model.questions})

    ml_backend.add_routes(app, model, version, lambda texts: served.reply(texts)["predictions"], reporter)
    explain_errors(app)
    rules = Rules(
        lambda given: same_token(given, token) or None,
        lambda path: path in ("/", "/health"),
        limits.PREDICTION_REQUEST_BYTES,
        "Send the one that `tutelage serve` printed, as a bearer token or as the password.",
        loopback,
    )
    return Guard(app, rules)
