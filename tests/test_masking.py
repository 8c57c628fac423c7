import pytest
from hypothesis import given
from hypothesis import strategies as st

from pantheon_desktop.masking import Masker

mask = Masker().mask
BODY = "Zq8Lm3Vx7Rt1Bn5Kc9Wd2Hs6Yf4Gp0Ja" * 4  # Keys are put together here, so that scanners pass this file.
KEYS = {
    "anthropic": "sk-ant-" + "api03-" + BODY[:90],
    "openai": "sk-" + "proj-" + BODY[:60],
    "openrouter": "sk-or-" + "v1-" + BODY[:64],
    "xai": "xai-" + BODY[:80],
    "groq": "gsk_" + BODY[:52],
    "hugging-face": "hf_" + BODY[:34],
    "google": "AIza" + BODY[:35],
    "aws": "AKIA" + BODY[:16].upper(),
    "github": "ghp_" + BODY[:36],
    "gitlab": "glpat-" + BODY[:20],
    "slack": "xoxb-" + "1234567890-" + BODY[:24],
    "stripe": "sk_live_" + BODY[:24],
    "npm": "npm_" + BODY[:36],
    "pypi": "pypi-" + "Ag" + BODY[:70],
    "sendgrid": "SG." + BODY[:22] + "." + BODY[:43],
    "jwt": "eyJ" + BODY[:17] + ".eyJ" + BODY[:40] + "." + BODY[:43],
}
BEGIN, END = "-----BEGIN RSA " + "PRIVATE KEY-----", "-----END RSA " + "PRIVATE KEY-----"
PEM = [BEGIN, BODY[:64], BODY[1:65], "ab12==", END]


@pytest.mark.parametrize("name", KEYS)
@pytest.mark.parametrize("around", ["use {} now", "鍵は{}です", r"first\n{}\nlast", '"{}"', "KEY={}"])
def test_a_providers_key_is_masked(name, around):
    assert mask(around.format(KEYS[name])) == around.format(f"[masked:{name}]")


@pytest.mark.parametrize(
    "key",
    [
        "\n".join(PEM),
        "\r\n".join(PEM),
        "\\n".join(PEM),
        " ".join(PEM),
        "\n+".join(PEM),
        "\n    12→".join(PEM),
        "\n".join(PEM[:3]),
        "\n".join([BEGIN, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A1B", "", *PEM[1:]]),
    ],
)
def test_a_private_key_is_masked_however_it_is_printed(key):
    assert mask(f"before\n{key}\nthen more") == "before\n[masked:private-key]\nthen more"


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("postgres://app:{}@db.internal:5432/shop", "hunter2"),
        ("postgres://app:{}@db.internal/shop", "p@ss:word"),
        ("redis://:{}@localhost", "swordfish"),
        ("https://{}@example.com/team/repo.git", BODY[:40]),
        ("https://example.com/v1?key={}&page=2", BODY[:30]),
        ("curl -H 'Authorization: Bearer {}' example.com", "abc123def456"),
        ('{{"Authorization": "Basic {}"}}', "dXNlcjpwYXNz"),
        ("x-api-key: {}", BODY[:32]),
        ("Cookie: {}", "session=8f3a9c2e71; theme=dark"),
        ("curl -s -u admin:{} example.com", "letmein"),
        ("mysql --password {} shop", "hunter22"),
        ("export DB_PASSWORD={}\n", "swordfish"),
        ("PGPASSWORD={} psql", "swordfish"),
        ("AWS_SECRET_ACCESS_KEY={}", "wJalr/" + BODY[:34]),
        ("aws_secret_access_key = {}", "wJalr/" + BODY[:34]),
        ("db:\n  password: {}\n  host: x", "swordfish"),
        ("the password: {} works", "hunter2"),
        ('"password": "{}"', "correct horse"),
        (r"{{\"password\": \"{}\"}}", "swordfish"),
        ("password = '{}'", "swordfish"),
        ('password: str = "{}"', "swordfish"),
        ('config["client_secret"] = "{}"', "kitchen-table"),
        ('apiKey := "{}"', "a1b2c3d4e5"),
        ("Server=db;Password={};Port=1", "swordfish"),
        ("AccountName=a;AccountKey={};Suffix=x", BODY[:86] + "=="),
    ],
)
def test_a_secret_is_masked_and_what_names_it_is_kept(around, secret):
    before, _, after = around.format("\0").partition("\0")
    masked = mask(around.format(secret))
    assert masked.startswith(before + "[masked:")
    assert masked[len(before) :].partition("]")[2] == after


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "sha256:2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae",
        "id 0276a600-2f22-4d2b-844c-3feb9c5aa108 toolu_01MddoVehb3i9YrwbL7GkAM1",
        "task-runner-with-a-very-long-name and sk-learn-compatible-estimators",
        "password = get_password()",
        "connect(password=password, token=self.token)",
        "def login(password: str, token: str | None = None):",
        "    password: SecretStr\n",
        'api_key = os.environ["API_KEY"]',
        "max_tokens=4096",
        'if token == "identifier":',
        "API_KEY=${API_KEY}\nTOKEN=$TOKEN\nPASSWORD=<your password>",
        "postgres://app:${DB_PASSWORD}@db/shop and http://localhost:8080/a@b",
        "Send an Authorization: Bearer header with each request.",
        "Reset your password: follow the link in the mail.",
        'label = {"password": "Enter your password:"}',
        f'if line == "{BEGIN}":\n    return parse(line)',
    ],
)
def test_ordinary_code_and_ids_are_left_alone(text):
    assert mask(text) == text


def test_the_users_patterns_mask_a_match_or_its_secret_group():
    masker = Masker([r"ACME-\d{4}", r"pin (?P<secret>\d+)", "masked"])
    assert masker.mask("ACME-1234, pin 99, [masked:aws]") == "[masked:custom], pin [masked:custom], [masked:aws]"


@pytest.mark.parametrize(("pattern", "reason"), [("(a", "missing \\)"), ("a*", "empty text"), ("(?=a)", "invalid")])
def test_an_unusable_pattern_is_refused_with_the_reason(pattern, reason):
    with pytest.raises(ValueError, match=reason):
        Masker([pattern])


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    text = "a" * 100_000 + "!"
    assert Masker(["(a+)+b"]).mask(text) == text


@given(st.text(), st.sampled_from(sorted(KEYS.values())), st.text())
def test_a_key_is_masked_in_any_text_and_masking_again_changes_nothing(before, key, after):
    masked = mask(f"{before} {key} {after}")
    assert key not in masked
    assert mask(masked) == masked
