public class App {
    static int parseShippingWeight(String text) {
        return Integer.parseInt(text);
    }

    public static void main(String[] args) {
        try {
            parseShippingWeight("2,5");
        } catch (RuntimeException e) {
            throw new IllegalStateException("the order cannot be imported", e);
        }
    }
}
