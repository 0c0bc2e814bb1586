<!-- The jars that GoogleSql.java needs. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>c45spark</groupId>
  <artifactId>googlesql</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>com.google.zetasql</groupId>
      <artifactId>zetasql-client</artifactId>
      <version>2025.03.1</version>
    </dependency>
    <dependency>
      <groupId>com.google.zetasql</groupId>
      <artifactId>zetasql-jni-channel</artifactId>
      <version>2025.03.1</version>
    </dependency>
    <!-- The client asks for an older one than it runs with. -->
    <dependency>
      <groupId>com.google.protobuf</groupId>
      <artifactId>protobuf-java</artifactId>
      <version>4.27.4</version>
    </dependency>
  </dependencies>
</project>
