"""The everyday forms in which a secret is written, and the text that only resembles them."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pantheon_desktop.masking import Masker

mask = Masker().mask
BODY = "Zq8Lm3Vx7Rt1Bn5Kc9Wd2Hs6Yf4Gp0Ja" * 4  # Keys are put together here, so that scanners pass this file.
HEX = "0f3a9c1e" * 8


def examples(text):
    """One example a line, with ⏎ for a line break and ⇥ for a tab. § stands for the secret."""
    return [line.replace("⏎", "\n").replace("⇥", "\t") for line in text.strip().splitlines()]


# Here even a plain word is a secret.
CERTAIN = examples(r"""
DB_PASSWORD_READONLY=§
ADMIN_PASSWORD_2=§
DBPASS=§
NO_REPLY_PASSWORD=§
HOST_KEY_PASSWORD=§
define('NONCE_SALT',   '§');
$env:API_KEY = "§"
setx API_KEY "§"
ENV DB_PASSWORD §
const dbPasswordProd = "§";
static const char password[32] = "§";
let password: &'static str = "§";
secret := []byte("§")
SECRET_KEY_BASE: §
db:⏎  password: §⏎  port: 1
spring.datasource.password=§
os.getenv("DB_PASSWORD", "§")
os.environ.get('SECRET_KEY', '§')
os.getenv("DB_PASSWORD") or "§"
connect(user="app", password=os.environ.get('PGPW') or '§')
password: str = args.login or config["db"].get("login") or "§"
{ password: process.env.PGPW || '§', port: 1 }
const apiKey =⏎  process.env.MAPS ??⏎  "§";
'password' => $_ENV['PGPW'] ?? '§',
env("DB_PASSWORD", default="§")
process.env.JWT_SECRET || '§'
const key = process.env["API_KEY"] ?? "§";
ENV.fetch("DB_PASSWORD") { "§" }
env::var("DB_PASSWORD").unwrap_or_else(|_| "§".into())
System.getenv("DB_PASSWORD") ?: "§"
parser.add_argument("--password", type=str, default="§")
password: str = Field(default="§")
DB_PASSWORD: ${DB_PASSWORD:-§}
password: ${DB_PASSWORD:§}
define('DB_PASSWORD', '§');
requests.get(url, auth=("me", "§"))
smtp.login("me@example.com", "§")
DriverManager.getConnection(url, "app", "§");
jwt.sign({ id: 1 }, '§')
{"name":"DB_PASSWORD","value":"§"}
{⏎  "Name": "/prod/db/password",⏎  "Type": "SecureString",⏎  "Value": "§"⏎}
{"value": "§", "key": "api_key"}
env:⏎  - name: DB_PASSWORD⏎    value: §⏎  - name: PORT
- name: DB_PASSWORD⏎  value: "§"
variable "db_password" {⏎  type = string⏎  default = "§"⏎}
<add key="ApiKey" value="§" />
<property name="connection.password">§</property>
<key>API_KEY</key>⏎<string>§</string>
<ClientSecret>§</ClientSecret>
The password is `§`.
**Password:** `§`
echo '§' | sudo -S ls
echo § | docker login -u me --password-stdin
printf '%s' "§" | gh auth login --with-token
sudo -S ls <<< "§"
echo "root:§" | chpasswd
redis-cli -h cache -a § ping
mongosh -u app -p § shop
sqlcmd -S db -U sa -P '§'
ldapsearch -x -D cn=admin -w §
az login --service-principal -u app -p § --tenant t
mysqldump -h db \⏎  -u root -p'§' shop
openssl pkcs12 -export -passout pass:§
keytool -list -storepass §
ssh-keygen -t ed25519 -N "§"
unzip -P § files.zip
htpasswd -bc users me §
rabbitmqctl add_user app §
smbclient //files/share -U me%§
sqlplus app/§@db
http -a me:§ example.com
curl -u "me:§" example.com
gh secret set DEPLOY --body "§"
kubectl create secret generic db --from-literal=password=§
echo "::add-mask::§"
curl 'https://example.com' -b 'sessionid=§'
app:§@tcp(db:3306)/shop
jdbc:oracle:thin:app/§@db:1521/shop
db:5432:shop:app:§
localhost:*:*:app:§
machine example.com⏎  login me⏎  password §
requirepass §
ALTER ROLE app PASSWORD '§';
CREATE USER app IDENTIFIED WITH mysql_native_password BY '§';
""")

# Here a secret is told from a word by its digits or symbols.
LIKELY = examples(r"""
API_KEY_OPENWEATHER=§
password_billing: §
confirmPassword: "§"
#define WIFI_PASSWORD "§"
source.setPassword("§");
props.put("password", "§");
if password == "§":
await page.getByLabel('Password').fill('§');
password: >-⏎  §⏎port: 1
const apiKey =⏎  "§";
aws ssm put-parameter --name /prod/db/password --value § --type SecureString
ParameterKey=DBPassword,ParameterValue=§
npm config set //registry.example.com/:_authToken §
set -gx API_KEY §
$ echo $API_KEY⏎§
$ kubectl get secret db -o jsonpath='{.data.pw}' | base64 -d⏎§
API Key: §
- **Client secret**: §
the password is §, I think
The password for the staging database is §.
I changed the password to § today
log in as admin with password §
Password (admin): §
Password:⏎§
A temporary password is generated for root@localhost: §
Use § as the password.
Login: admin / §
log in with admin:§
密码：§
Das Passwort ist §
| DB_PASSWORD | § |
| Password | `§` |
| User | Password | Role |⏎|---|---|---|⏎| a | none | x |⏎| b | § | y |
user,password,role⏎me,§,admin
spring.datasource.password.replica=§
API_KEYS=§
"passwords": ["§"]
password = live ? "§" : ""
~ password = "" -> "§"
DBPassword:⏎  Type: String⏎  Default: §
<td>Password</td><td>§</td>
ssh in as root with §
Recovery code: §
deploy -u admin -p §
echo "§" > /run/secrets/db_password
Driver={x};PWD={§};
Key         Value⏎password    §
app:§@db.internal:5432/shop
apiVersion: v1⏎kind: Secret⏎metadata:⏎  name: db⏎stringData:⏎  first: §⏎type: Opaque
""")

# Here only long random text is a secret.
FAINT = examples(r"""
stripeKey = "§"
openai_key: §
{"key": "§"}
GITHUB_TOKEN_CI=§
SESSION_KEY=§
here is my key: §
Unseal Key 1: §
use the token § for now
vault login §
Authorization: Custom §
cookies={"session": "§"}
.example.com⇥TRUE⇥/⇥TRUE⇥1790000000⇥sid⇥§
https://example.com/weather?q=Oslo&appid=§
PresharedKey = §
WEBHOOK_SIGNATURE=§
api_keys:⏎  maps: §
curl -u §: https://example.com
{"name":"sid","value":"§","domain":".example.com"}
apiVersion: v1⏎data:⏎  url: §⏎kind: Secret⏎metadata:⏎  name: shop
{⏎  "apiVersion": "v1",⏎  "data": {⏎    "url": "§"⏎  },⏎  "kind": "Secret"⏎}
""")

ORDINARY = examples(r"""
showPassword: "Show"
hidePassword: 'Hide', forgotPassword: "Forgot it?", confirmPassword: "Repeat"
"password": "Mot de passe", "newPassword": "Neues Passwort", "oldPassword": "パスワード"
'password' => 'required|string|min:8|confirmed',
password: "min:8"
password: "must be at least 8 characters"
passwordPattern: "^(?=.*[A-Z]).{8,}$"
RESET_PASSWORD = "reset_password"
API_KEY = "api_key"
resetPassword: "/auth/reset"
PASSWORD_MIN_LENGTH=12⏎PASSWORD_HASHER=argon2id⏎TOKEN_URL=https://example.com/oauth2⏎SECRET_NAME=prod-db1
DB_PASSWORD_FILE=/run/secrets/db1
key: "0276a600-2f22-4d2b-844c-3feb9c5aa108"
tokenParser = base64Parser
password_input = input1
fields = ["password", "email"]
raise InvalidPassword("Try again")
os.getenv("DB_PASSWORD", "")
password = os.environ.get("PGPW") or ""
connect(password=saved, user=name or "postgres")
password_file = args.path or "default.txt"
token = lexer.next() or "identifier"
password: errors.first || "Enter your password"
DB_PASSWORD: ${DB_PASSWORD:?unset}
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:⏎      name: db-secret⏎      key: password⏎- name: A⏎  value: b1c2d3e4
<input name="password" value={password} />
apiVersion: v1⏎kind: ConfigMap⏎data:⏎  mode: fast⏎---⏎apiVersion: v1⏎kind: Secret⏎metadata:⏎  name: shop
The password is hashed with argon2id, and the token is base64-encoded.
The password is 12+ characters, and the API key is `OPENAI_API_KEY`.
The secret is stored in config/secrets.yml, and the password is `required`.
The cache key is 0f3a9c1e0f3a9c1e0f3a9c1e.
| password | varchar(255) |⏎| token | sha256 |
| name | PASS | `check-v2b` |
--- PASS: TestLogin2FA (0.00s)
It can be "access_token" or "refresh_token".
echo "$TOKEN" | docker login -u me --password-stdin
echo hello | sudo tee file
mkdir -p out && zip -r out.zip out && ssh-keygen -N "" -f key
Run cargo login first, then vault login again.
git checkout -b feature=two
12:30:45:123:456 and fe80:1234:abcd:ef01:2345
re_compile_pattern_for_version2 and secret_manager_client_v2beta1
golang.org/x/oauth2/token v0.2.8
token = base64.b64encode(login).decode()
HEX_PAT = "[0-9A-Fa-f]{1,4}"
except OSError:⏎    pass⏎db2.close()
keyring.get_password("service1", "user1")
sed -n 's/^password=//p'
""")

PRINTERS = {
    "plain": lambda text: text,
    "JSON": lambda text: json.dumps({"content": text}, ensure_ascii=False),
    "Read": lambda text: margin("{:6}\t", text),
    "arrows": lambda text: margin("{:6}→", text),
    "grep": lambda text: margin("conf/app.txt:{}:", text),
    "diff": lambda text: margin("+", text),
    "Compose": lambda text: margin("web-1  | ", text),
    "CI": lambda text: margin("2026-12-01T10:00:{:02}.1234567Z ", text),
    "level": lambda text: margin("10:00:{:02} [INFO] ", text),
    "Read in JSON": lambda text: json.dumps(margin("{:6}\t", text), ensure_ascii=False),
}


def margin(prefix, text):
    return "\n".join(prefix.format(number) + line for number, line in enumerate(text.split("\n"), 1))


def wrongly_masked(forms, secret, printed):
    """The forms in which the secret stays, or anything else goes."""
    wrong = []
    for form in forms:
        before, after = printed(form).split("§")
        masked = mask(before + secret + after)
        is_right = masked.startswith(before + "[masked:") and masked[len(before) :].partition("]")[2] == after
        # A cookie's name goes with its value.
        if not (is_right or ("[masked:cookie]" in masked and secret not in masked)) or mask(masked) != masked:
            wrong.append(masked)
    return wrong


@pytest.mark.parametrize("printer", PRINTERS)
@pytest.mark.parametrize(
    ("forms", "secret"),
    [
        pytest.param(CERTAIN, "swordfish", id="a word"),
        pytest.param(CERTAIN + LIKELY, "Tr0ub4dor!x", id="a password"),
        pytest.param(CERTAIN + LIKELY + FAINT, BODY[:32], id="a key"),
    ],
)
def test_a_secret_is_masked_however_it_is_written_and_printed(forms, secret, printer):
    assert wrongly_masked(forms, secret, PRINTERS[printer]) == []


@pytest.mark.parametrize("printer", PRINTERS)
def test_labels_rules_and_talk_about_secrets_are_left_alone(printer):
    texts = map(PRINTERS[printer], ORDINARY)
    assert [mask(text) for text in texts if mask(text) != text] == []


@pytest.mark.parametrize("secret", ["k9{Qx}" + BODY[:16], "x7&Lm9=" + BODY[:16], "it's4me", "Ab(" + BODY[:16]])
@pytest.mark.parametrize("form", ["DB_PASSWORD=§", "password: §"])
def test_punctuation_does_not_end_or_hide_a_password(form, secret):
    assert mask(form.replace("§", secret)) == form.replace("§", "[masked:secret]")


@pytest.mark.parametrize("printer", PRINTERS)
@pytest.mark.parametrize("shown", [slice(None), slice(3), slice(1, None)], ids=["whole", "head", "tail"])
def test_a_private_key_is_masked_behind_any_margin(printer, shown):
    pem = ["-----BEGIN " + "PRIVATE KEY-----", BODY[:64], BODY[1:65], "Zz9yZz9y==", "-----END " + "PRIVATE KEY-----"]
    masked = mask(PRINTERS[printer]("\n".join(["before", *pem[shown], "then more"])))
    assert BODY[8:24] not in masked
    assert "Zz9y" not in masked
    assert "before" in masked
    assert "then more" in masked


def test_a_certificate_beside_a_private_key_is_kept():
    certificate = f"-----BEGIN CERTIFICATE-----\n{BODY[:64]}\n-----END CERTIFICATE-----\n"
    key = certificate.replace("CERTIFICATE", "PRIVATE KEY")
    assert mask(certificate + key + certificate) == f"{certificate}[masked:private-key]\n{certificate}"


@pytest.mark.parametrize(
    "key",
    [
        *(prefix + BODY[:40] for prefix in "dp.pt. glsa_ lsv2_pt_ nvapi- pscale_pw_ re_ sntrys_ tvly- sl.".split()),
        "dapi" + HEX[:32],
        "key-" + HEX[:32],
        HEX[:32] + "-us" + "14",
        "pat" + BODY[:14] + "." + HEX,
        BODY[:14] + ".atlas" + "v1." + BODY[:60],
        BODY[:3] + "8Q" + "~" + BODY[:34],
        "MTA" + "x" + BODY[:22] + ".G" + BODY[:5] + "." + BODY[:38],
    ],
)
def test_more_providers_keys_are_masked(key):
    assert wrongly_masked(["try § now", "first\n§\nlast"], key, PRINTERS["JSON"]) == []


def test_an_encoded_login_is_told_from_a_word():
    login = base64.b64encode(b"me:swordfish").decode()
    assert mask(f"Basic {login}, Basic Authentication") == "Basic [masked:authorization], Basic Authentication"


@given(st.lists(st.sampled_from(CERTAIN + LIKELY + FAINT + ORDINARY), min_size=2, max_size=6), st.sampled_from("\n ,"))
def test_masking_a_mixture_of_forms_again_changes_nothing(forms, between):
    masked = mask(between.join(forms).replace("§", "Tr0ub4dor!x"))
    assert mask(masked) == masked
