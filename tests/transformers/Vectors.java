// Prints vectors.jsonl with Java's own ciphers: java Vectors.java > vectors.jsonl
// With a key as its argument, it decrypts the GCM ciphertexts on its standard input instead.
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.util.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

public class Vectors {
    static final int IV_BYTES = 128;

    static Cipher gcm(int mode, String key, byte[] iv) throws Exception {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, new SecretKeySpec(key.getBytes(UTF_8), "AES"), new GCMParameterSpec(128, iv));
        return cipher;
    }

    public static void main(String[] arguments) throws Exception {
        PrintStream out = new PrintStream(System.out, true, UTF_8);
        if (arguments.length == 1) {
            for (String line : new BufferedReader(new InputStreamReader(System.in)).lines().toList()) {
                byte[] sealed = Base64.getDecoder().decode(line);
                Cipher cipher = gcm(Cipher.DECRYPT_MODE, arguments[0], Arrays.copyOf(sealed, IV_BYTES));
                out.println(new String(cipher.doFinal(sealed, IV_BYTES, sealed.length - IV_BYTES), UTF_8));
            }
            return;
        }
        Random random = new Random(1);
        Base64.Encoder base64 = Base64.getEncoder();
        for (String key : List.of("k".repeat(16), "\u00e4".repeat(12), "0123456789abcdef".repeat(2))) {
            for (String text : List.of("", "42", "exactly 16 bytes", "Z\u00fcrich \ud83d\ude00 ".repeat(6))) {
                byte[] iv = new byte[IV_BYTES];
                random.nextBytes(iv);
                ByteArrayOutputStream sealed = new ByteArrayOutputStream();
                sealed.write(iv);
                sealed.write(gcm(Cipher.ENCRYPT_MODE, key, iv).doFinal(text.getBytes(UTF_8)));
                Cipher ecb = Cipher.getInstance("AES/ECB/PKCS5Padding");
                ecb.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(key.getBytes(UTF_8), "AES"));
                out.printf("{\"key\": \"%s\", \"text\": \"%s\", \"GCM\": \"%s\", \"ECB\": \"%s\"}%n", key, text,
                    base64.encodeToString(sealed.toByteArray()),
                    base64.encodeToString(ecb.doFinal(text.getBytes(UTF_8))));
            }
        }
    }
}
