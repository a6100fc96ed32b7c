"""What the suites stand on: a user, and the real programs that Tenon meets."""

import pytest

pytest.register_assert_rewrite("support.clients", "support.user")
