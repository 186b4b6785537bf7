# Works libcrypto. Keys are random, so what they make is only checked by undoing it.
set -eu
. ../programs/report.sh
seq 1 50000 >text
key=000102030405060708090a0b0c0d0e0f

for digest in md5 sha1 sha224 sha256 sha384 sha512 sha512-256 sha3-256 sha3-512 shake128 blake2b512 blake2s256 sm3; do
	check openssl dgst -$digest text
	[ $digest = shake128 ] || check openssl dgst -$digest -hmac secret text
done
end_of_training
check openssl mac -macopt hexkey:$key$key -in text POLY1305
check openssl mac -macopt hexkey:$key -cipher AES-128-CBC -in text CMAC
check openssl mac -macopt hexkey:$key -macopt hexiv:$key -cipher AES-128-GCM -in text GMAC
check openssl kdf -keylen 32 -kdfopt pass:secret -kdfopt salt:sea -kdfopt n:1024 -kdfopt r:8 -kdfopt p:2 SCRYPT
check openssl prime 170141183460469231731687303715884105727

# The empty mask takes away the processor's extensions, so that the other implementations run too.
for mask in '~0:~0' 0:0; do
	export OPENSSL_ia32cap=$mask
	for cipher in aes-128-cbc aes-192-ecb aes-256-ctr aes-256-cfb aes-128-ofb chacha20 camellia-256-cbc aria-128-ctr des3 sm4; do
		check openssl enc -$cipher -pbkdf2 -iter 100 -nosalt -k secret -in text
		cp output sealed
		check openssl enc -d -$cipher -pbkdf2 -iter 100 -nosalt -k secret -in sealed
	done
	check openssl dgst -sha512 text
	for kind in 'RSA -pkeyopt rsa_keygen_bits:2048' 'EC -pkeyopt group:P-256' 'EC -pkeyopt group:P-384' ED25519 ED448; do
		check openssl genpkey -quiet -algorithm $kind -out key
		check openssl pkeyutl -sign -rawin -inkey key -in text -out signature
		check openssl pkeyutl -verify -rawin -inkey key -in text -sigfile signature
		check fails openssl pkeyutl -verify -rawin -inkey key -in sealed -sigfile signature
		check openssl req -x509 -new -key key -subj /CN=temper -out certificate
		check openssl verify -check_ss_sig -CAfile certificate certificate
	done
done

openssl enc -none -in /proc/self/maps >>"$MAPS"
