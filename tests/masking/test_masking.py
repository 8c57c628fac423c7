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
    "twilio": "SK" + "0f3a" * 8,
    "digitalocean": "dop_" + "v1_" + "0f3a" * 16,
    "perplexity": "pplx-" + BODY[:48],
    "replicate": "r8_" + BODY[:37],
    "telegram": "123456789" + ":AA" + BODY[:33],
    "rubygems": "rubygems_" + "0f3a" * 12,
    "docker": "dckr_" + "pat_" + BODY[:27],
    "shopify": "shpat_" + "0f3a" * 8,
    "linear": "lin_" + "api_" + BODY[:40],
    "notion": "ntn_" + BODY[:46],
    "atlassian": "ATATT3" + BODY[:90],
    "supabase": "sbp_" + "0f3a" * 10,
    "vault": "hvs." + BODY[:90],
    "tailscale": "tskey-" + "auth-" + BODY[:40],
    "private-key": "AGE-SECRET-" + "KEY-1" + BODY[:58].upper(),
    "jwt": "eyJ" + BODY[:17] + ".eyJ" + BODY[:40] + "." + BODY[:43],
}
BEGIN, END = "-----BEGIN RSA " + "PRIVATE KEY-----", "-----END RSA " + "PRIVATE KEY-----"
PEM = [BEGIN, BODY[:64], BODY[1:65], "ab12==", END]


@pytest.mark.parametrize("name", KEYS)
@pytest.mark.parametrize("around", ["use {} now", "鍵は{}です", r"first\n{}\nlast", '"{}"', "KEY={}"])
def test_a_providers_key_is_masked(name, around):
    assert mask(around.format(KEYS[name])) == around.format(f"[masked:{name}]")


@pytest.mark.parametrize(
    ("name", "prefix", "length"),
    [
        ("openai", "sk-", 48),
        ("openai", "sk-svcacct-", 100),
        ("openai", "sk-admin-", 100),
        ("openai", "sk-Ab3_d-", 16),
        ("anthropic", "sk-ant-oat01-", 90),
        ("github", "github_pat_", 82),
        ("google", "ya29.", 100),
        ("google", "GOCSPX-", 28),
        ("google", "1//0", 60),
        ("stripe", "whsec_", 32),
        ("private-key", "LS0tLS1CRUdJTiB" + "SU0EgUFJJ", 100),
    ],
)
@pytest.mark.parametrize("before", ["", "-", "\x1b[32m", "a%3D", r"\u003e"])
def test_a_providers_other_forms_are_masked(before, name, prefix, length):
    assert mask(before + prefix + BODY[:length]) == f"{before}[masked:{name}]"


@pytest.mark.parametrize(
    "key",
    [
        "\n".join(PEM),
        "\r\n".join(PEM),
        "\\n".join(PEM),
        " ".join(PEM),
        "\n+".join(PEM),
        "\n    12→".join(PEM),
        "\n-".join(PEM),
        "\n     7\t".join(PEM),
        "\nkeys/id.pem:7:".join(PEM),
        "\\\\n".join(PEM),
        '\\n" +\n  "'.join(PEM),
        "".join(PEM),
        "\n".join(PEM[1:]),
        "\\n".join([*PEM[:2], BODY[:9]]),
        "\n".join([BEGIN, "MIIEow" + BODY[:8]]),
        "\n".join(PEM).replace("RSA", "OPENSSH"),
        "\n".join([BEGIN, "Version: 2", "", *PEM[1:4], "=Ab3d", END]).replace(
            "RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK"
        ),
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
        ("https://a.blob.core.windows.net/c?sv=2022&sig={}&sp=r", BODY[:43] + "%3D"),
        ("https://hooks.slack.com/services/{}", "T01/B02/" + BODY[:24]),
        ("https://example.com/feed?token={}&page=2", "swordfish"),
        ("postgres://app:{}@db/shop", "pass/word"),
        ("Proxy-Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("Authorization: {}", BODY[:30]),
        ("Authorization: Digest {}", 'username="a", response="0f3a"'),
        ("curl -H 'X-Api-Key: {}' example.com", "swordfish"),
        ("Cookie: {}", "foo=bar"),
        ("curl example.com \\\n  -u 'admin:{}'", "correct horse"),
        ("login --password {} --verbose", "swordfish"),
        ('["login", "--password", "{}"]', "swordfish"),
        ("mysql -u root -p{} shop", "swordfish"),
        ("sshpass -p {} ssh host", "swordfish"),
        ("CREATE USER app WITH PASSWORD '{}';", "swordfish"),
        ("<password>{}</password>", "swordfish"),
        ("machine example.com login me password {}", "swordfish"),
        ("DB_PASSWORD={}", "hunter2"),
        ("DB_PASSWORD={}", "p@ss&w0rd!#ü"),
        ("DB_PASSWORD={}", "sword.fish"),
        ("DB_PASSWORD={}", "Sword(fish1"),
        ("echo 'password: {}' >> db.yml", "swordfish"),
        ("POSTGRES_PASSWORD={}", "password"),
        ("  POSTGRES_PASSWORD: {}\n", "secret"),
        (r"A=1\nDB_PASSWORD={}\nB=2", "swordfish"),
        ("設定はDB_PASSWORD={}です", "hunter2"),
        ("    12→  password: {} # old", "swordfish"),
        ("+  password: {}\n", "correct horse"),
        ("[db]\npassword = {}\n", "swordfish"),
        ("host=db password={} port=1", "swordfish"),
        ("'password' => '{}',", "swordfish"),
        ('"password": "{}"', r"a\"b"),
        ('token: "use password={} here"', "hunter2"),
        ('{{"token": "{}', BODY[:30]),
        ("//registry.example.com/:_authToken={}", "0276a600-2f22-4d2b-844c-3feb9c5aa108"),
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
        "",
        "password=password",
        'PASSWORD=os.environ["X"]\nTOKEN=$(cat file)\nSECRET=read(path)\nDB_PASSWORD=/run/secrets/db',
        "def connect(login=None, password=None):",
        "    password = entered\n    self.password=entered",
        "  password: string;\n  token: Token,",
        'input("Password: ") + read("x")',
        'url = "?password=" + password + "&a=b"',
        'headers = {"Authorization": f"Bearer {token}"}',
        "password: ${{ secrets.DB_PASSWORD }}",
        "OPENAI_API_KEY=sk-...\nAPI_KEY=your-key-here\nAPI_KEY=<your-key>",
        "PWD=/home/me/project\nDEFAULT_LAST_PASS = 2",
        'next_page_token = "a1b2c3d4e5f6"',
        "risk-assessment0for0the0whole0quarter call_Zq8Lm3Vx7Rt1Bn5Kc9Wd2Hs6",
        "Use the --password option, or --password PASSWORD.",
        "    password: the password to log in with\n",
        "find /var/lib/mysql -print",
        "curl example.com && docker run -u 1000:1000 app",
        f"A key starts with {BEGIN}\nand ends with {END}",
        f"{BEGIN}\nInternationalization follows",
        "max_tokens=4096",
        "usage: tool --api-key <key>",
        'TypeAccessToken = "urn:ietf:params:oauth:token-type:access_token"',
        "authorization = base64.decodebytes(authorization)",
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


def test_overlapping_matches_become_one_marker():
    assert Masker(["abcd", "cdef"]).mask("1 abcdef 2") == "1 [masked:custom] 2"
    assert mask(f'password = "old {KEYS["github"]} new"') == 'password = "[masked:secret]"'


def test_the_secret_beside_an_aws_key_id_is_masked():
    assert mask(f"me,{KEYS['aws']},{BODY[:40]}") == "me,[masked:aws],[masked:aws]"


def test_a_users_pattern_does_not_eat_the_text_after_its_marker():
    assert Masker(["id=(?P<secret>.{20})"]).mask(f"id={BODY[:20]} and the rest") == "id=[masked:custom] and the rest"


def test_a_secret_that_a_marker_exposes_is_masked_at_once():
    assert Masker([r"ACME-\d"]).mask("ACME-1" + KEYS["github"]) == "[masked:custom][masked:github]"


def test_every_one_of_many_secrets_is_masked():
    assert mask("é DB_PASSWORD=hunter2\n" * 2000) == "é DB_PASSWORD=[masked:secret]\n" * 2000


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [("(a", "missing \\)"), ("a*", "empty text"), ("(?=a)", "invalid"), (r"\b", "empty text"), ("[a\n", "missing ]")],
)
def test_an_unusable_pattern_is_refused_with_the_reason(pattern, reason, capfd):
    with pytest.raises(ValueError, match=reason) as refusal:
        Masker([pattern])
    assert "\n" not in str(refusal.value)
    assert capfd.readouterr().err == ""


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    text = "a" * 100_000 + "!"
    assert Masker(["(a+)+b"]).mask(text) == text


@given(st.text(), st.sampled_from(sorted(KEYS.values())), st.text())
def test_a_key_is_masked_in_any_text_and_masking_again_changes_nothing(before, key, after):
    masked = mask(f"{before} {key} {after}")
    assert key not in masked
    assert mask(masked) == masked


FRAGMENTS = [*KEYS.values(), *PEM, *"\n \"'=:@;,a1鍵", r"\n", "password", "DB_PASSWORD=", "://", "[masked:secret]"]


@given(st.lists(st.sampled_from(FRAGMENTS), min_size=5, max_size=30).map("".join))
def test_masking_a_jumble_of_secrets_again_changes_nothing(text):
    masker = Masker([r"a\S"])
    masked = masker.mask(text)
    assert masker.mask(masked) == masked
