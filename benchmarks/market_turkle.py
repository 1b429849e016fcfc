"""A Turkle site for `market_load`. It runs in Turkle's own environment, not in the project's.

python market_turkle.py TASKS WORKERS   fills the database, and prints each worker's session key
gunicorn market_turkle:application      serves it
"""

import json
import os
import sys
from urllib.parse import urlsplit

import django
from django.conf import settings

_database = urlsplit(os.environ["TURKLE_DATABASE"])
settings.configure(
    SECRET_KEY="benchmark",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    USE_TZ=True,
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    TURKLE_AUTO_ACCEPT_DEFAULT=True,
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": _database.path[1:],
            "USER": _database.username,
            "PASSWORD": _database.password,
            "HOST": _database.hostname,
            "PORT": _database.port,
            "CONN_MAX_AGE": None,
        }
    },
    INSTALLED_APPS=[
        "turkle",
        *(
            f"django.contrib.{name}"
            for name in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
        ),
        "guardian",
    ],
    AUTHENTICATION_BACKENDS=[
        "django.contrib.auth.backends.ModelBackend",
        "guardian.backends.ObjectPermissionBackend",
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
django.setup()

# Django allows these imports only once it is set up.
from django.contrib.auth import get_user_model  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.test import Client  # noqa: E402
from django.urls import include, path  # noqa: E402
from turkle.models import Batch, Project, Task  # noqa: E402

urlpatterns = [path("", include("turkle.urls")), path("", include("django.contrib.auth.urls"))]
application = get_wsgi_application()


def fill(tasks: int, workers: int, template: str) -> list[str]:
    call_command("migrate", verbosity=0)
    project = Project.objects.create(name="Load", html_template=template, fieldnames={"n": True})
    batch = Batch.objects.create(project=project, name="Load", filename="load.csv")
    Task.objects.bulk_create(
        Task(batch=batch, input_csv_fields={"n": str(n)}) for n in range(tasks)
    )
    keys = []
    for number in range(workers):
        client = Client()
        client.force_login(get_user_model().objects.create_user(f"worker{number}"))
        keys.append(client.session.session_key)
    return keys


if __name__ == "__main__":
    print(json.dumps(fill(int(sys.argv[1]), int(sys.argv[2]), sys.stdin.read())))
