#include "bundle/keys/encoding.h"

#include <ctype.h>
#include <sodium.h>
#include <strings.h>

static int sodium_variant(enum base64_form form)
{
	return form == BASE64_PADDED ? sodium_base64_VARIANT_ORIGINAL
				     : sodium_base64_VARIANT_ORIGINAL_NO_PADDING;
}

void base64_encode(struct buf *out, struct span bytes, enum base64_form form)
{
	const size_t size = sodium_base64_encoded_len(bytes.len, sodium_variant(form));
	char *into = (char *)buf_extend(out, size - 1);
	if (into)
		sodium_bin2base64(into, size, bytes.data, bytes.len, sodium_variant(form));
}

/* libsodium 1.0.18 reads bytes above 0x7f as '/', so the alphabet is checked here. */
static bool decode(struct span text, enum base64_form form, const char *ignored, uint8_t *out,
		   size_t room, size_t *len)
{
	*len = 0;
	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] == 0 || text.data[i] > 0x7f)
			return false;
	return text.len == 0 || sodium_base642bin(out, room, (const char *)text.data, text.len,
						  ignored, len, NULL, sodium_variant(form)) == 0;
}

static bool decode_into(struct span text, enum base64_form form, const char *ignored,
			struct buf *out)
{
	const size_t start = out->len;
	uint8_t *into = buf_extend(out, text.len);
	size_t len = 0;
	const bool valid = into && decode(text, form, ignored, into, text.len, &len);
	buf_truncate(out, start + len);
	return valid;
}

bool base64_decode_exact(struct span text, enum base64_form form, uint8_t *out, size_t len)
{
	size_t got = 0;
	return decode(text, form, NULL, out, len, &got) && got == len;
}

bool base64_decode(struct span text, enum base64_form form, struct buf *out)
{
	return decode_into(text, form, NULL, out);
}

bool pem_decode(struct span text, const char *label, struct buf *out)
{
	text = span_trim(text);
	return span_skip(&text, "-----BEGIN ") && span_skip(&text, label) &&
	       span_skip(&text, "-----") && span_chop(&text, "-----") && span_chop(&text, label) &&
	       span_chop(&text, "-----END ") && decode_into(text, BASE64_PADDED, " \t\r\n", out);
}

static const char bech32_alphabet[] = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";

enum { KEY_SYMBOLS = (BECH32_KEY_SIZE * 8 + 4) / 5, CHECK_SYMBOLS = 6 };

static uint32_t checksum_step(uint32_t sum, unsigned symbol)
{
	static const uint32_t generator[] = { 0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd,
					      0x2a1462b3 };
	uint32_t next = (sum & 0x1ffffff) << 5 ^ symbol;
	for (size_t i = 0; i < ARRAY_LEN(generator); i++)
		next ^= generator[i] & -(sum >> (25 + i) & 1);
	return next;
}

static uint32_t checksum_of_prefix(struct span prefix)
{
	uint32_t sum = 1;
	for (size_t i = 0; i < prefix.len; i++)
		sum = checksum_step(sum, (unsigned)tolower(prefix.data[i]) >> 5);
	sum = checksum_step(sum, 0);
	for (size_t i = 0; i < prefix.len; i++)
		sum = checksum_step(sum, (unsigned)tolower(prefix.data[i]) & 31);
	return sum;
}

static uint32_t checksum_of(const char *prefix, const uint8_t symbols[KEY_SYMBOLS + CHECK_SYMBOLS])
{
	uint32_t sum = checksum_of_prefix(span_of(prefix));
	for (size_t i = 0; i < KEY_SYMBOLS + CHECK_SYMBOLS; i++)
		sum = checksum_step(sum, symbols[i]);
	return sum ^ 1;
}

void bech32_encode(struct buf *out, const char *prefix, const uint8_t key[BECH32_KEY_SIZE])
{
	uint8_t symbols[KEY_SYMBOLS + CHECK_SYMBOLS] = { 0 };
	for (unsigned bit = 0; bit < BECH32_KEY_SIZE * 8; bit++)
		symbols[bit / 5] |= (uint8_t)((key[bit / 8] >> (7 - bit % 8) & 1) << (4 - bit % 5));
	const uint32_t sum = checksum_of(prefix, symbols);
	for (size_t i = 0; i < CHECK_SYMBOLS; i++)
		symbols[KEY_SYMBOLS + i] = sum >> 5 * (CHECK_SYMBOLS - 1 - i) & 31;

	buf_printf(out, "%s1", prefix);
	ARRAY_EACH(symbol, symbols) {
		const int letter = (uint8_t)bech32_alphabet[*symbol];
		buf_add_byte(out, (uint8_t)(isupper(*prefix) ? toupper(letter) : letter));
	}
	sodium_memzero(symbols, sizeof symbols);
}

bool bech32_decode(struct span text, const char *prefix, uint8_t key[BECH32_KEY_SIZE])
{
	uint8_t symbols[KEY_SYMBOLS + CHECK_SYMBOLS] = { 0 };
	const size_t start = strlen(prefix) + 1;
	bool valid = text.len == start + sizeof symbols && text.data[start - 1] == '1' &&
		     strncasecmp((const char *)text.data, prefix, start - 1) == 0;

	for (size_t i = 0; valid && i < sizeof symbols; i++) {
		const int symbol = tolower(text.data[start + i]);
		const char *found = symbol ? strchr(bech32_alphabet, symbol) : NULL;
		valid = found != NULL;
		symbols[i] = found ? (uint8_t)(found - bech32_alphabet) : 0;
	}
	valid = valid && checksum_of(prefix, symbols) == 0 && (symbols[KEY_SYMBOLS - 1] & 15) == 0;
	memset(key, 0, BECH32_KEY_SIZE);
	for (unsigned bit = 0; valid && bit < BECH32_KEY_SIZE * 8; bit++)
		key[bit / 8] |= (uint8_t)((symbols[bit / 5] >> (4 - bit % 5) & 1) << (7 - bit % 8));
	sodium_memzero(symbols, sizeof symbols);
	return valid;
}

struct plugin_name plugin_name_of(struct span key)
{
	const struct span data = span_cut_last(&key, '1');
	uint32_t sum = checksum_of_prefix(key);
	struct plugin_name name = { "" };

	for (size_t i = 0; i < data.len; i++) {
		const char *found =
			data.data[i] ? strchr(bech32_alphabet, tolower(data.data[i])) : NULL;
		if (!found)
			return name;
		sum = checksum_step(sum, (unsigned)(found - bech32_alphabet));
	}
	if (sum != 1 || key.len >= sizeof name.text ||
	    !(span_skip(&key, "age1") ||
	      (span_skip(&key, PLUGIN_IDENTITY_PREFIX) && span_chop(&key, "-"))))
		return name;
	for (size_t i = 0; i < key.len; i++)
		name.text[i] = (char)tolower(key.data[i]);
	/* It becomes part of a program's name, so it must have no slash. */
	return span_only(span_of(name.text), "abcdefghijklmnopqrstuvwxyz0123456789+-._")
		       ? name
		       : (struct plugin_name){ "" };
}

struct span key_file_line(struct span *rest, unsigned *line_number)
{
	while (rest->len > 0) {
		struct span line = span_trim(span_cut(rest, '\n'));
		++*line_number;
		if (line.len > 2 && (line.data[0] == '"' || line.data[0] == '\'') &&
		    line.data[line.len - 1] == line.data[0])
			line = span_trim(span_slice(line, 1, line.len - 2));
		if (line.len > 0 && !span_starts(line, "#") && !span_starts(line, ";") &&
		    !span_starts(line, "untrusted comment:"))
			return line;
	}
	return (struct span){ 0 };
}
