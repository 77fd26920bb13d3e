"""The routes of `tutelage label`, by subject. `docs/http.md` describes them."""
