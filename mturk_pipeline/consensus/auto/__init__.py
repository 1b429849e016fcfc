"""The `auto` method for classes. `method.auto` joins the other modules' evidence."""
