"""One web application, which `app.create_app` builds and `workers.serve` runs.

A command chooses its routes: `hidec serve` those of `api` and `playground`, and `hidec review`
those of `review`. The guard, the refusals, the templates and the static files are common to all.
"""
