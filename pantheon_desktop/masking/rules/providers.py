"""Finds keys and tokens by their provider's prefix or address."""

from pantheon_desktop.masking.rules.rule import Rule, ValueCheck, pattern_rule, secret_after
from pantheon_desktop.masking.rules.syntax import ESCAPE, QUOTE, WORD_START
from pantheon_desktop.masking.rules.web import BEFORE_PARAMETER
from pantheon_desktop.masking.values import looks_generated, looks_random

# A stricter start of a word, for short prefixes, which turn up by chance after the punctuation inside base64.
_OUTSIDE_BASE64 = rf"(?:^|[^\w+/-]|{ESCAPE})[+_-]?"

# Providers whose keys are a prefix and then a long random text. They share one rule, and the marker `api-key`.
_PREFIXES = {
    "1Password": "ops_eyJ",
    "Adobe": "p8e-",
    "Aiven": "AVNS_",
    "Alibaba": "LTAI",
    "Apify": "apify_api_",
    "AWS Bedrock": "ABSK|bedrock-api-key-",
    "Brevo": "x(?:key|smtp)sib-",
    "Buildkite": "bk(?:ua|ct|ar)_",
    "Cerebras": "csk-",
    "CircleCI": "CCI(?:PAT|PRJ)_",
    "Clojars": "CLOJARS_",
    "Cloudflare": r"cf(?:k|ut|at)_|v1\.0-",
    "Contentful": "CFPAT-",
    "Databricks": "dapi",
    "Deno": "dd[op]_",
    "Doppler": r"dp\.(?:pt|st|sa|ct|scim|audit)\.",
    "Dropbox": r"sl\.",
    "Duffel": "duffel_(?:live|test)_",
    "Dynatrace": r"dt0[cs]\d\d\.",
    "E2B": "e2b_",
    "EasyPost": "EZ[AT]K",
    "ElevenLabs, Clerk and others": "sk_",
    "Facebook and Square": "EAA[A-Z]|sq0(?:atp|csp)-",
    "Figma": "fig[dur]_",
    "Firecrawl": "fc-",
    "Fireworks": "fw_",
    "Flutterwave": "FLWSECK(?:_TEST)?-",
    "Fly.io": "fo1_|fm[12][ar]?_",
    "GitLab runners": "GR1348941",
    "Grafana": "glsa_|glc_|eyJrIjoi",
    "Heroku": "HRKU-",
    "HubSpot": r"pat-(?:na|eu)\d-",
    "JFrog": "AKCp|cmVmdGtu",
    "Jina": "jina_",
    "LangSmith": "lsv2_(?:pt|sk)_|ls__",
    "LaunchDarkly": "sdk-",
    "LlamaCloud": "llx-",
    "Mapbox": r"sk\.eyJ",
    "Neon": "npg_|napi_",
    "Netlify": "nf[pcoub]_",
    "New Relic": "NR(?:AK|II|AA)-",
    "Notion, before 2024": "secret_",
    "NuGet": "oy2",
    "NVIDIA": "nvapi-",
    "OpenShift": "sha256~",
    "Pinecone": "pcsk_",
    "PlanetScale": "pscale_(?:tkn|pw|oauth)_",
    "PostHog": "ph[xs]_",
    "Postman": "PMAK-",
    "Prefect": "pn[ub]_",
    "Pulumi": "pul-",
    "ReadMe": "rdme_",
    "Render": "rnd_",
    "Resend": "re_",
    "RunPod": "rpa_",
    "Sentry": "sntry[su]_",
    "Shippo": "shippo_(?:live|test)_",
    "SonarQube": "sq[uap]_",
    "Sourcegraph": "sgp_",
    "Tavily": "tvly-",
    "Together": "tgp_v1_",
    "Trigger.dev": "tr_(?:dev|prod|pat)_",
    "Typeform": "tfp_",
    "Vercel": "vc[piark]_|vercel_blob_rw_",
    "Weights & Biases": "wandb_v1_",
    "Xata": "xau_",
    # Many providers follow this custom.
    "others": "(?:ak|api|key|sec)_(?:live|prod|test)_",
}
_ANY_PREFIX = "|".join(_PREFIXES.values())
_OPENAI_HINT = f"{WORD_START}sk-"


def _prefix_rule(
    name: str, prefix: str, body: str, start: str = WORD_START, accepts: ValueCheck = bool, hint: str = ""
) -> Rule:
    """Return a rule for a key that is a `prefix`, the default hint, and a `body`. `start` must come before the key."""
    return pattern_rule(name, hint or prefix, f"{start}(?P<secret>(?:{prefix})(?:{body}))", accepts)


def _is_gateway_key(key: bytes) -> bool:
    """Return whether the text is a generated key, and not a name in lower case such as `sk-learn-estimators-v2`."""
    return not key.islower() and looks_generated(key)


RULES = (
    _prefix_rule("anthropic", "sk-ant-", r"[a-z]+\d\d-[\w-]{16,}|[\w-]{32,}|[[:alnum:]]{20}[\w-]*"),
    _prefix_rule("openrouter", "sk-or-v1-", "[[:alnum:]]{20,}"),
    _prefix_rule("openai", "sk-(?:proj|svcacct|admin|service|None)-", r"[\w-]{20,}"),
    _prefix_rule("openai", "sk-", r"[[:alnum:]]{20}[\w-]*", hint=_OPENAI_HINT),
    # Gateways with OpenAI's interface issue keys that have - and _ in them.
    _prefix_rule("openai", "sk-", r"[\w-]{20,}", _OUTSIDE_BASE64, _is_gateway_key, hint=_OPENAI_HINT),
    _prefix_rule("xai", "xai-", "[[:alnum:]]{32,}"),
    _prefix_rule("groq", "gsk_", "[[:alnum:]]{32,}"),
    _prefix_rule("perplexity", "pplx-", "[[:alnum:]]{32,}"),
    _prefix_rule("replicate", "r8_", "[[:alnum:]]{37,}", _OUTSIDE_BASE64),
    _prefix_rule("hugging-face", "hf_|api_org_", "[[:alnum:]]{30,}"),
    _prefix_rule("google", "AIza", r"[\w-]{35,}"),
    _prefix_rule("google", r"ya29\.(?:[a-z]\.)?|GOCSPX-", r"[\w-]{20,}"),
    _prefix_rule("google", "1//0", r"[\w-]{40,}", _OUTSIDE_BASE64),
    _prefix_rule("aws", "AKIA|ASIA|ABIA|ACCA", r"[A-Z0-9]{16}\b"),
    secret_after("aws", rf"(?i:secret[ _-]?access[ _-]?key){QUOTE}?[ \t:=]+{QUOTE}?", "[[:alnum:]+/]{40,}", bool),
    # The file that the AWS console hands out has the secret in the column after the id.
    pattern_rule("aws", "AKIA", r"AKIA[A-Z0-9]{16}[\s,:]+(?P<secret>[[:alnum:]+/]{40,})", looks_generated),
    secret_after("azure", "(?i:AccountKey|SharedAccessKey)=", "[[:alnum:]+/]{20,}=*", bool),
    secret_after("azure", rf"{BEFORE_PARAMETER}sig=", "[[:alnum:]%+/=]{20,}", bool),
    _prefix_rule("pantheon", "pantheon_", "[0-9a-f]{64}"),
    _prefix_rule("github", "gh[pousr]_", "[[:alnum:]]{30,}"),
    _prefix_rule("github", "github_pat_", r"\w{30,}"),
    _prefix_rule("gitlab", "gl(?:pat|dt|rt|ptt|cbt|ft|oas|soat|imt|agent)-", r"[\w-]{20,}(?:\.\w\w\.\w{9})?"),
    _prefix_rule("slack", r"(?:xoxe\.)?xox[abeprsocd]-|xapp-", r"[[:alnum:]%-]{16,}"),
    secret_after("slack", r"hooks\.slack\.com/(?:services|workflows|triggers)/", "[[:alnum:]/]{20,}"),
    secret_after("discord", r"discord(?:app)?\.com/api/webhooks/\d+/", r"[\w-]{20,}"),
    pattern_rule("telegram", r"\d:AA", r"\d{8,}:AA[\w-]{32,}"),
    _prefix_rule("stripe", "[sr]k_(?:live|test)_|whsec_", "[[:alnum:]]{16,}"),
    _prefix_rule("npm", "npm_", "[[:alnum:]]{36,}"),
    _prefix_rule("pypi", "pypi-Ag", r"[\w-]{30,}"),
    _prefix_rule("rubygems", "rubygems_", "[[:xdigit:]]{48,}"),
    _prefix_rule("docker", "dckr_[po]at_", r"[\w-]{20,}"),
    _prefix_rule("sendgrid", r"SG\.", r"[\w-]{16,}\.[\w-]{16,}"),
    _prefix_rule("twilio", "SK[0-9a-f]", r"[0-9a-f]{31}\b", hint="SK[0-9a-f]{5}"),
    _prefix_rule("digitalocean", "do[opr]_v1_", "[[:alnum:]]{40,}"),
    _prefix_rule("shopify", "shp(?:at|ca|pa|ss)_", "[[:alnum:]]{32,}"),
    _prefix_rule("linear", "lin_api_", "[[:alnum:]]{32,}"),
    _prefix_rule("notion", "ntn_", "[[:alnum:]]{40,}"),
    _prefix_rule("atlassian", "ATATT3", r"[\w=-]{40,}"),
    _prefix_rule("supabase", "sbp_|sb_secret_", r"[\w-]{30,}", accepts=looks_generated),
    _prefix_rule("vault", r"hv[sb]\.", r"[\w-]{24,}", accepts=looks_generated),
    _prefix_rule("tailscale", "tskey-", r"[\w-]{24,}", accepts=looks_generated),
    _prefix_rule(
        "api-key",
        _ANY_PREFIX,
        r"[\w+/=-]{12}[\w+/=-]*(?:\.[\w+/=-]{12,})*",
        _OUTSIDE_BASE64,
        looks_random,
        hint=f"{_OUTSIDE_BASE64}(?:{_ANY_PREFIX})",
    ),
    secret_after("api-key", "[a-z]_(?:sk|secret|apikey)_", r"[\w-]{20,}", looks_random),
    pattern_rule("api-key", r"\.atlasv1\.", r"[[:alnum:]]{14}\.atlasv1\.[\w=-]{40,}"),  # Terraform Cloud
    pattern_rule("api-key", r"\.[0-9a-f]{6}", r"pat[[:alnum:]]{14}\.[0-9a-f]{64}"),  # Airtable
    _prefix_rule("mailgun", "key-[0-9a-f]", r"[0-9a-f]{31}\b", rf"(?:^|[^\w-]|{ESCAPE})"),
    pattern_rule("mailchimp", r"-us\d", r"[0-9a-f]{32}-us\d\d?\b"),
    pattern_rule("azure", "Q~", r"[\w~.]{3}\dQ~[\w~.-]{31,}"),
    pattern_rule("azure", "JQQJ99", r"[[:alnum:]]{52}JQQJ99[[:alnum:]]{18,}"),
    pattern_rule("google", ":APA91b", r"[\w-]{11,}:APA91b[\w-]{60,}"),
    _prefix_rule(
        "discord",
        r"[MNO][TDjz][AEIMQUYcgk][w-z0-5]",
        r"[\w-]{19,22}\.[\w-]{6}\.[\w-]{27,}",
        _OUTSIDE_BASE64,
        hint=r"\.[GXYZ][\w-]{5}\.",
    ),
    secret_after("url-token", r"webhook\.office\.com/webhookb2/|hooks\.zapier\.com/hooks/catch/", r"[\w@/-]{12,}"),
    secret_after("url-token", r"\.(?:infura\.io/v3|alchemy(?:api)?\.(?:com|io)/v2)/", r"[\w-]{20,}", looks_generated),
    _prefix_rule("jwt", "eyJ", r"[\w-]{8,}\.(?:ey[\w-]+(?:\.[\w-]*)?|[\w-]*(?:\.[\w-]{8,}){3}|[\w-]+\.[\w-]{16,})"),
)
